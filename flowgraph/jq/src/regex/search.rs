//! The backtracking matcher.

use super::class::{fold, is_word};
use super::{Enclosure, Instruction, Regex, Wanted};
use crate::meter::Meter;
use crate::stop::{Outcome, limit};
use fancy_regex::Assertion;
use std::ops::Range;

const UNSET: usize = usize::MAX;
const MAX_STACK: usize = 8 << 20;
const MAX_MEMO_BITS: usize = 1 << 29;
const INSTRUCTION_TICKS: usize = 4;

enum Undo {
    Resume(u32, usize),
    Restore(u32, usize),
}

/// The successive matches of one pattern in one text.
pub(crate) struct Search<'s> {
    meter: &'s Meter<'s>,
    regex: &'s Regex,
    text: &'s str,
    /// Where the next search starts.
    from: usize,
    registers: Vec<usize>,
    stack: Vec<Undo>,
    /// A bit for each position and fork that has been tried. It is empty until `patience` runs out.
    tried: Vec<u64>,
    patience: usize,
}

impl<'s> Search<'s> {
    pub(crate) fn new(meter: &'s Meter<'s>, regex: &'s Regex, text: &'s str) -> Outcome<Self> {
        meter.ticks(32 + regex.registers)?;
        let bits = regex.memos.saturating_mul(text.len() + 1);
        let patience = if bits > MAX_MEMO_BITS { usize::MAX } else { 256 + bits / 32 };
        let (registers, stack, tried) = (vec![UNSET; regex.registers], Vec::new(), Vec::new());
        Ok(Self { meter, regex, text, from: 0, registers, stack, tried, patience })
    }

    /// The bytes of a group in the last match. Group 0 is all of it.
    pub(crate) fn group(&self, group: usize) -> Option<Range<usize>> {
        let (start, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        (start <= end && end != UNSET).then_some(start..end)
    }

    pub(crate) fn next(&mut self) -> Outcome<Option<Range<usize>>> {
        let mut best: Option<(usize, Vec<usize>)> = None;
        let mut start = self.from;
        self.reset()?;
        while let Some(at) = self.candidate(start)? {
            start = self.text[at..].chars().next().map_or(UNSET, |c| at + c.len_utf8());
            self.registers[0] = at;
            let mut resume = Some((0, at));
            while let Some(end) = resume.map_or(Ok(None), |(pc, at)| self.execute(pc, at, 0))? {
                self.registers[1] = end;
                let wanted = end > at || !self.regex.flags.not_empty;
                if wanted && !self.regex.flags.longest {
                    return self.found(at);
                } else if wanted && best.as_ref().is_none_or(|best| end - at > best.0) {
                    self.meter.ticks(32 + self.registers.len())?;
                    best = Some((end - at, self.registers.clone()));
                }
                resume = self.backtrack(0);
            }
        }
        self.from = UNSET;
        let Some((length, registers)) = best else { return Ok(None) };
        self.registers = registers;
        self.found(self.registers[1] - length)
    }

    fn reset(&mut self) -> Outcome {
        self.registers.fill(UNSET);
        self.stack.clear();
        self.meter.ticks(self.registers.len())
    }

    fn found(&mut self, start: usize) -> Outcome<Option<Range<usize>>> {
        let (end, memos) = (self.registers[1], self.regex.memos);
        // The forks that led to this match did not fail, and the next search may meet those at its end.
        if !self.tried.is_empty() {
            self.meter.ticks(memos)?;
            (end * memos..(end + 1) * memos)
                .for_each(|bit| self.tried[bit / 64] &= !(1 << (bit % 64)));
        }
        let past = self.text[end..].chars().next().map_or(UNSET, |c| end + c.len_utf8());
        self.from = if end > start { end } else { past };
        Ok(self.group(0))
    }

    /// The first position from `start` on at which a match could begin.
    fn candidate(&self, start: usize) -> Outcome<Option<usize>> {
        let Some(rest) = self.text.as_bytes().get(start..) else { return Ok(None) };
        if let Some(Instruction::Assert(Assertion::StartText)) = self.regex.instructions.first() {
            return Ok((start == 0).then_some(0));
        }
        let Some(first) = self.regex.first else { return Ok(Some(start)) };
        let skipped = rest.iter().position(|byte| !byte.is_ascii() || first >> byte & 1 == 1);
        self.meter.ticks(skipped.unwrap_or(rest.len()))?;
        Ok(skipped.map(|skipped| start + skipped))
    }

    /// Runs to a `Match`, and gives the position there. It backtracks no further than `floor`.
    fn execute(&mut self, mut pc: u32, mut at: usize, floor: usize) -> Outcome<Option<usize>> {
        loop {
            self.meter.ticks(INSTRUCTION_TICKS)?;
            let instruction = self.regex.instructions[pc as usize];
            pc += 1;
            let moved = match instruction {
                Instruction::Match => return Ok(Some(at)),
                Instruction::Take(wanted) => {
                    self.take(wanted, self.text[at..].chars().next())?.map(|width| at + width)
                }
                Instruction::TakeBack(wanted) => {
                    self.take(wanted, self.text[..at].chars().next_back())?.map(|width| at - width)
                }
                Instruction::Fork { memo: Some(memo), .. } if self.was_tried(memo, at) => None,
                Instruction::Fork { first, second, .. } => {
                    pc = first;
                    self.push(Undo::Resume(second, at)).map(|()| Some(at))?
                }
                Instruction::Jump(target) => {
                    pc = target;
                    Some(at)
                }
                Instruction::Save(register) => {
                    let old = std::mem::replace(&mut self.registers[register as usize], at);
                    self.push(Undo::Restore(register, old)).map(|()| Some(at))?
                }
                Instruction::ExitIfStuck { register, exit } => {
                    pc = if self.registers[register as usize] == at { exit } else { pc };
                    Some(at)
                }
                Instruction::Assert(assertion) => self.holds(assertion, at)?.then_some(at),
                Instruction::Backreference { group, ignore_case } => {
                    self.repeated(group as usize, ignore_case, at)?
                }
                Instruction::Enclosed { kind, next } => {
                    self.enclosed(kind, std::mem::replace(&mut pc, next), at)?
                }
            };
            let Some(next) = moved.map(|at| (pc, at)).or_else(|| self.backtrack(floor)) else {
                return Ok(None);
            };
            (pc, at) = next;
        }
    }

    /// The width of `found`, if it is wanted.
    #[inline]
    fn take(&self, wanted: Wanted, found: Option<char>) -> Outcome<Option<usize>> {
        let Some(found) = found else { return Ok(None) };
        if !found.is_ascii() {
            self.meter.ticks(2 * INSTRUCTION_TICKS)?;
        }
        let matches = match wanted {
            Wanted::Char(wanted) => wanted == found,
            Wanted::AnyCase(wanted) => wanted == fold(found),
            Wanted::Class(class) => self.regex.classes[class as usize].contains(found),
            Wanted::Any => true,
            Wanted::NotNewline => found != '\n',
        };
        Ok(matches.then_some(found.len_utf8()))
    }

    fn push(&mut self, undo: Undo) -> Outcome {
        if self.stack.len() >= MAX_STACK {
            return Err(limit("a regular expression has too many ways left to try".into()));
        } else if self.stack.len() == self.stack.capacity() {
            self.meter.ticks(8 * self.stack.len())?;
        }
        self.stack.push(undo);
        Ok(())
    }

    fn backtrack(&mut self, floor: usize) -> Option<(u32, usize)> {
        while self.stack.len() > floor {
            match self.stack.pop()? {
                Undo::Resume(pc, at) => return Some((pc, at)),
                Undo::Restore(register, old) => self.registers[register as usize] = old,
            }
        }
        None
    }

    /// The table is made only once the forks have cost as much as making it does.
    fn was_tried(&mut self, memo: u32, at: usize) -> bool {
        if self.patience > 0 {
            self.patience -= 1;
            return false;
        } else if self.tried.is_empty() {
            self.tried = vec![0; (self.regex.memos * (self.text.len() + 1)).div_ceil(64)];
        }
        let bit = at * self.regex.memos + memo as usize;
        let (word, mask) = (&mut self.tried[bit / 64], 1 << (bit % 64));
        std::mem::replace(word, *word | mask) & mask != 0
    }

    /// The parser bounds how deeply enclosures nest, and so this recursion.
    fn enclosed(&mut self, kind: Enclosure, pc: u32, at: usize) -> Outcome<Option<usize>> {
        let floor = self.stack.len();
        let Some(end) = self.execute(pc, at, floor)? else {
            return Ok((kind == Enclosure::NegativeLook).then_some(at));
        };
        self.meter.ticks(self.stack.len() - floor)?;
        self.stack.extract_if(floor.., |undo| matches!(undo, Undo::Resume(..))).for_each(drop);
        Ok(match kind {
            Enclosure::Atomic => Some(end),
            Enclosure::Look => Some(at),
            Enclosure::NegativeLook => None,
        })
    }

    fn repeated(&self, group: usize, ignore_case: bool, mut at: usize) -> Outcome<Option<usize>> {
        let Some(range) = self.group(group) else { return Ok(None) };
        for c in self.text[range].chars() {
            self.meter.ticks(INSTRUCTION_TICKS)?;
            let wanted = if ignore_case { Wanted::AnyCase(fold(c)) } else { Wanted::Char(c) };
            let Some(width) = self.take(wanted, self.text[at..].chars().next())? else {
                return Ok(None);
            };
            at += width;
        }
        Ok(Some(at))
    }

    fn holds(&self, assertion: Assertion, at: usize) -> Outcome<bool> {
        self.meter.ticks(INSTRUCTION_TICKS)?;
        let (before, after) = self.text.split_at(at);
        let word_before = || before.chars().next_back().is_some_and(is_word);
        let word_after = || after.chars().next().is_some_and(is_word);
        Ok(match assertion {
            Assertion::StartText => before.is_empty(),
            Assertion::EndText => after.is_empty(),
            Assertion::EndTextIgnoreTrailingNewlines { .. } => matches!(after, "" | "\n"),
            Assertion::StartLine { .. } | Assertion::StartLineOniguruma { .. } => {
                before.is_empty() || before.ends_with('\n') && !after.is_empty()
            }
            Assertion::EndLine { .. } => after.is_empty() || after.starts_with('\n'),
            Assertion::LeftWordBoundary => !word_before() && word_after(),
            Assertion::LeftWordHalfBoundary => !word_before(),
            Assertion::RightWordBoundary => word_before() && !word_after(),
            Assertion::RightWordHalfBoundary => !word_after(),
            Assertion::WordBoundary => word_before() != word_after(),
            Assertion::NotWordBoundary => word_before() == word_after(),
        })
    }
}
