//! From a pattern to instructions.

use super::class::{Class, fold};
use super::dialect::translate;
use super::{Enclosure, Flags, Instruction, Regex, Wanted};
use crate::meter::Meter;
use crate::stop::{Outcome, Stop, fault, limit};
use fancy_regex::internal::{
    FLAG_CASEI, FLAG_DOTNL, FLAG_IGNORE_SPACE, FLAG_ONIGURUMA_MODE, FLAG_UNICODE,
};
use fancy_regex::{Assertion, Expr, LookAround};
use std::collections::HashMap;
use std::ptr;

const MAX_PATTERN_BYTES: usize = 32 << 10;
/// Of the pattern's nodes, each counted as often as `{n}` repeats it.
const MAX_WORK: usize = 100_000;

/// The price of parsing `pattern`, most of which is for Unicode tables.
pub(super) fn parsing_steps(pattern: &str) -> Outcome<usize> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(limit("a regular expression is longer than 32 KiB".into()));
    }
    let classes = pattern.as_bytes().windows(2).map(|pair| match pair {
        [b'\\', b'w' | b'W' | b'p' | b'P'] | [b'[', b':'] => 400,
        [b'\\', b'd' | b'D' | b's' | b'S' | b'h' | b'H' | b'R'] | [b'[', _] => 50,
        _ => 4,
    });
    Ok(16 + classes.sum::<usize>())
}

fn malformed(error: fancy_regex::Error) -> Stop {
    let reason = match error {
        fancy_regex::Error::ParseError(_, reason) => reason.to_string(),
        other => other.to_string(),
    };
    fault("Regex failure: the pattern is malformed: %s", &[&reason.into()])
}

fn unsupported() -> Stop {
    fault("Regex failure: conditionals, subroutines and control verbs are not supported", &[])
}

pub(super) fn compile(meter: &Meter, pattern: &str, flags: Flags) -> Outcome<Regex> {
    let bit = |on: bool, bit: u32| if on { bit } else { 0 };
    let bits = FLAG_UNICODE
        | FLAG_ONIGURUMA_MODE
        | bit(flags.ignore_case, FLAG_CASEI)
        | bit(flags.extended, FLAG_IGNORE_SPACE)
        | bit(flags.dot_matches_newline, FLAG_DOTNL);
    let tree = Expr::parse_tree_with_flags(&translate(pattern, flags.extended), bits)
        .map_err(malformed)?;
    let mut compiler = Compiler { exact_end: pattern.contains("\\z"), ..Compiler::default() };
    compiler.survey(&tree.expr);
    let groups = compiler.groups.len();
    compiler.registers = 2 * (groups as u32 + 1);
    compiler.forgetful |= flags.longest;
    // The caller pays for `work` only if this succeeds.
    compiler.emit(&tree.expr).or_else(|stop| meter.steps(2 * compiler.work).and(Err(stop)))?;
    compiler.code.push(Instruction::Match);
    let mut names = vec![None; groups];
    for (name, groups) in &tree.named_groups {
        for group in groups {
            if let Some(slot) = names.get_mut(group.wrapping_sub(1)) {
                *slot = Some(name.into());
            }
        }
    }
    let Compiler { code: instructions, classes, registers, memos, work, .. } = compiler;
    let (registers, memos) = (registers as usize, memos as usize);
    let first = first_characters(&instructions, &classes);
    Ok(Regex { instructions, classes, names, registers, memos, first, flags, work })
}

#[derive(Default)]
struct Compiler {
    code: Vec<Instruction>,
    classes: Vec<Class>,
    /// These go by node, because `{n}` emits one node many times.
    groups: HashMap<*const Expr, u32>,
    class_of: HashMap<*const Expr, u32>,
    registers: u32,
    memos: u32,
    work: usize,
    backward: bool,
    /// Whether the outcome here depends on more than the position, so that no memo may be kept.
    forgetful: bool,
    /// The parser gives `$` and `\z` as one node, but jq's `$` also matches before a last newline.
    exact_end: bool,
}

impl Compiler {
    fn survey(&mut self, expr: &Expr) {
        match expr {
            Expr::Group(_) => {
                self.groups.insert(ptr::from_ref(expr), self.groups.len() as u32 + 1);
            }
            Expr::Backref { .. } => self.forgetful = true,
            _ => {}
        }
        expr.children_iter().for_each(|child| self.survey(child));
    }

    fn here(&self) -> u32 {
        self.code.len() as u32
    }

    fn spend(&mut self) -> Outcome {
        self.work += 1;
        if self.work > MAX_WORK {
            return Err(limit("a regular expression repeats too much".into()));
        }
        Ok(())
    }

    /// Leaves room for an instruction whose target is not known yet.
    fn hole(&mut self) -> usize {
        self.code.push(Instruction::Match);
        self.code.len() - 1
    }

    fn fork(&mut self, hole: usize, other: u32, eager: bool) {
        let next = hole as u32 + 1;
        let (first, second) = if eager { (next, other) } else { (other, next) };
        self.code[hole] =
            Instruction::Fork { first, second, memo: (!self.forgetful).then_some(self.memos) };
        self.memos += u32::from(!self.forgetful);
    }

    fn take(&mut self, wanted: Wanted) -> Outcome {
        let take = if self.backward { Instruction::TakeBack } else { Instruction::Take };
        self.code.push(take(wanted));
        self.spend()
    }

    fn in_order<T>(&self, items: impl DoubleEndedIterator<Item = T>) -> Vec<T> {
        if self.backward { items.rev().collect() } else { items.collect() }
    }

    fn emit(&mut self, expr: &Expr) -> Outcome {
        self.spend()?;
        match expr {
            Expr::Concat(parts) => {
                self.in_order(parts.iter()).iter().try_for_each(|p| self.emit(p))
            }
            Expr::Alt(choices) => self.choices(choices),
            Expr::Group(inner) => self.group(self.groups[&ptr::from_ref(expr)], inner),
            Expr::Repeat { child, lo, hi, greedy } => self.repeat(child, *lo, *hi, *greedy),
            Expr::AtomicGroup(inner) => self.enclose(inner, Enclosure::Atomic, self.backward),
            Expr::LookAround(inner, look) => {
                use LookAround::{LookAhead, LookBehind, LookBehindNeg};
                let positive = matches!(look, LookAhead | LookBehind);
                let kind = if positive { Enclosure::Look } else { Enclosure::NegativeLook };
                self.enclose(inner, kind, matches!(look, LookBehind | LookBehindNeg))
            }
            _ => self.leaf(expr),
        }
    }

    fn leaf(&mut self, expr: &Expr) -> Outcome {
        let instruction = match expr {
            Expr::Empty => return Ok(()),
            Expr::Any { newline: true, .. } => return self.take(Wanted::Any),
            Expr::Any { .. } => return self.take(Wanted::NotNewline),
            Expr::Literal { val, casei } => {
                let wanted = |c| if *casei { Wanted::AnyCase(fold(c)) } else { Wanted::Char(c) };
                return self
                    .in_order(val.chars())
                    .into_iter()
                    .try_for_each(|c| self.take(wanted(c)));
            }
            Expr::Delegate { inner, casei } => return self.class(expr, inner, *casei),
            Expr::GeneralNewline { .. } => return self.line_break(),
            Expr::Assertion(Assertion::EndText) if !self.exact_end => {
                Instruction::Assert(Assertion::EndTextIgnoreTrailingNewlines { crlf: false })
            }
            Expr::Assertion(assertion) => Instruction::Assert(*assertion),
            Expr::KeepOut if !self.forgetful => Instruction::Save(0),
            Expr::Backref { group, casei } if !self.backward => {
                if !(1..=self.groups.len()).contains(group) {
                    return Err(fault("Regex failure: invalid backref number/name", &[]));
                }
                Instruction::Backreference { group: *group as u32, ignore_case: *casei }
            }
            _ => return Err(unsupported()),
        };
        self.code.push(instruction);
        Ok(())
    }

    fn class(&mut self, node: &Expr, source: &str, ignore_case: bool) -> Outcome {
        let count = self.classes.len() as u32;
        let index = *self.class_of.entry(ptr::from_ref(node)).or_insert(count);
        if index == count {
            let invalid = || fault("Regex failure: invalid character class", &[]);
            self.classes.push(Class::parse(source, ignore_case).ok_or_else(invalid)?);
        }
        self.take(Wanted::Class(index))
    }

    /// `\R`
    fn line_break(&mut self) -> Outcome {
        let breaks = ["\r\n", "\n", "\r", "\x0b", "\x0c", "\u{85}", "\u{2028}", "\u{2029}"];
        let choices = breaks.map(|text| Expr::Literal { val: text.into(), casei: false });
        self.enclose(&Expr::Alt(choices.into()), Enclosure::Atomic, self.backward)
    }

    fn group(&mut self, group: u32, inner: &Expr) -> Outcome {
        self.code.push(Instruction::Save(2 * group + u32::from(self.backward)));
        self.emit(inner)?;
        self.code.push(Instruction::Save(2 * group + u32::from(!self.backward)));
        Ok(())
    }

    fn choices(&mut self, choices: &[Expr]) -> Outcome {
        let Some((last, others)) = choices.split_last() else { return Ok(()) };
        let mut exits = Vec::new();
        for choice in others {
            let fork = self.hole();
            self.emit(choice)?;
            exits.push(self.hole());
            self.fork(fork, self.here(), true);
        }
        self.emit(last)?;
        let end = self.here();
        exits.into_iter().for_each(|exit| self.code[exit] = Instruction::Jump(end));
        Ok(())
    }

    fn repeat(&mut self, body: &Expr, least: usize, most: usize, greedy: bool) -> Outcome {
        (0..least).try_for_each(|_| self.emit(body))?;
        if most == usize::MAX {
            return self.star(body, greedy);
        }
        let mut forks = Vec::new();
        for _ in least..most {
            forks.push(self.hole());
            self.emit(body)?;
        }
        forks.into_iter().for_each(|fork| self.fork(fork, self.here(), greedy));
        Ok(())
    }

    fn star(&mut self, body: &Expr, greedy: bool) -> Outcome {
        let (fork, register) = (self.hole(), self.registers);
        if always_advances(body) {
            self.emit(body)?;
        } else {
            let outside = std::mem::replace(&mut self.forgetful, true);
            self.registers += 1;
            self.code.push(Instruction::Save(register));
            self.emit(body)?;
            self.forgetful = outside;
            self.code.push(Instruction::ExitIfStuck { register, exit: self.here() + 2 });
        }
        self.code.push(Instruction::Jump(fork as u32));
        self.fork(fork, self.here(), greedy);
        Ok(())
    }

    fn enclose(&mut self, inner: &Expr, kind: Enclosure, backward: bool) -> Outcome {
        let (start, outside) = (self.hole(), (self.backward, self.forgetful));
        (self.backward, self.forgetful) = (backward, true);
        self.emit(inner)?;
        (self.backward, self.forgetful) = outside;
        self.code.push(Instruction::Match);
        self.code[start] = Instruction::Enclosed { kind, next: self.here() };
        Ok(())
    }
}

fn always_advances(expr: &Expr) -> bool {
    match expr {
        Expr::Any { .. } | Expr::Delegate { .. } | Expr::GeneralNewline { .. } => true,
        Expr::Literal { val, .. } => !val.is_empty(),
        Expr::Concat(parts) => parts.iter().any(always_advances),
        Expr::Alt(choices) => choices.iter().all(always_advances),
        Expr::Group(inner) => always_advances(inner),
        Expr::AtomicGroup(inner) => always_advances(inner),
        Expr::Repeat { child, lo, .. } => *lo > 0 && always_advances(child),
        _ => false,
    }
}

fn first_characters(code: &[Instruction], classes: &[Class]) -> Option<u128> {
    let bit = |character: char| 1_u128.checked_shl(character as u32).unwrap_or(0);
    let (mut first, mut seen, mut todo) = (0, vec![false; code.len()], vec![0]);
    while let Some(at) = todo.pop() {
        if std::mem::replace(&mut seen[at as usize], true) {
            continue;
        }
        match code[at as usize] {
            Instruction::Take(Wanted::Char(c)) => first |= bit(c),
            Instruction::Take(Wanted::AnyCase(c)) => first |= bit(c) | bit(c.to_ascii_uppercase()),
            Instruction::Take(Wanted::Class(class)) => first |= classes[class as usize].ascii,
            Instruction::Fork { first, second, .. } => todo.extend([first, second]),
            Instruction::Jump(next) => todo.push(next),
            Instruction::Enclosed { kind, next } if kind != Enclosure::Atomic => todo.push(next),
            Instruction::ExitIfStuck { exit, .. } => todo.extend([at + 1, exit]),
            Instruction::Save(_) | Instruction::Assert(_) => todo.push(at + 1),
            _ => return None,
        }
    }
    Some(first)
}
