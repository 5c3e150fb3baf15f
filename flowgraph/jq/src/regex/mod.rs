//! Regular expressions whose searches are counted in steps.
//!
//! The regex crates cannot bound the total work of finding all matches, so only their parsers are
//! used, in front of a small backtracking matcher.

mod class;
mod compile;
mod dialect;
mod pattern;
mod search;

pub use pattern::Pattern;
pub(super) use search::Search;

use super::meter::Meter;
use super::stop::{Outcome, fault};
use class::Class;
use fancy_regex::Assertion;
use flowgraph_value::{Text, Value};
use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

#[derive(Debug)]
pub(crate) struct Regex {
    instructions: Vec<Instruction>,
    classes: Vec<Class>,
    /// Of the groups from 1 on.
    pub(super) names: Vec<Option<Text>>,
    /// Two for each group, then one for each loop whose body may match nothing.
    registers: usize,
    /// How many forks have a `memo`.
    memos: usize,
    /// The ASCII characters with which a match can start; `None` if it can be empty.
    first: Option<u128>,
    flags: Flags,
    /// What compiling took, in nodes.
    work: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Flags {
    pub(super) global: bool,
    ignore_case: bool,
    extended: bool,
    dot_matches_newline: bool,
    not_empty: bool,
    longest: bool,
}

#[derive(Clone, Copy, Debug)]
enum Instruction {
    Take(Wanted),
    /// In a lookbehind.
    TakeBack(Wanted),
    /// Tries `first`, then `second`. With a `memo`, it need not be tried twice at one position.
    Fork {
        first: u32,
        second: u32,
        memo: Option<u32>,
    },
    Jump(u32),
    Save(u32),
    /// Leaves a loop if the position is still that in the register.
    ExitIfStuck {
        register: u32,
        exit: u32,
    },
    Assert(Assertion),
    Backreference {
        group: u32,
        ignore_case: bool,
    },
    /// Runs the code up to its own `Match`, which is not backtracked into, and goes on at `next`.
    Enclosed {
        kind: Enclosure,
        next: u32,
    },
    Match,
}

#[derive(Clone, Copy, Debug)]
enum Wanted {
    Char(char),
    AnyCase(char),
    Class(u32),
    Any,
    NotNewline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Enclosure {
    Atomic,
    Look,
    NegativeLook,
}

impl Flags {
    pub(super) fn parse(meter: &Meter, letters: &Value) -> Outcome<Self> {
        let mut flags = Self::default();
        let text = match letters {
            Value::Null => "",
            Value::String(text) => text,
            _ => return Err(fault("%d is not a string", &[letters])),
        };
        meter.ticks(text.len())?;
        for letter in text.bytes() {
            match letter {
                b'g' => flags.global = true,
                b'i' => flags.ignore_case = true,
                b'x' => flags.extended = true,
                b'm' | b'p' => flags.dot_matches_newline = true,
                b'n' => flags.not_empty = true,
                b'l' => flags.longest = true,
                b's' => {}
                _ => return Err(fault("%s is not a valid modifier string", &[letters])),
            }
        }
        Ok(flags)
    }
}

/// The patterns that one evaluation has used last.
#[derive(Default)]
pub(super) struct Recent(RefCell<Vec<(Text, Arc<Regex>)>>);

impl Recent {
    const KEPT: usize = 32;

    /// Compiling is paid for even if `literal` spares it, so that every evaluation counts the same.
    pub(super) fn get(
        &self,
        meter: &Meter,
        pattern: &Text,
        flags: Flags,
        literal: Option<&OnceLock<Arc<Regex>>>,
    ) -> Outcome<Arc<Regex>> {
        let mut recent = self.0.borrow_mut();
        meter.ticks(recent.len() * (1 + pattern.len() / 8))?;
        if let Some((_, regex)) = recent.iter().find(|(p, r)| r.flags == flags && p == pattern) {
            return Ok(regex.clone());
        }
        meter.steps(compile::parsing_steps(pattern)?)?;
        let regex = match literal.and_then(OnceLock::get) {
            Some(regex) => regex.clone(),
            None => compile::compile(meter, pattern, flags).map(Arc::new)?,
        };
        meter.steps(2 * regex.work)?;
        if recent.len() == Self::KEPT {
            recent.remove(0);
        }
        recent.push((pattern.clone(), regex.clone()));
        Ok(literal.map_or(regex.clone(), |cell| cell.get_or_init(|| regex).clone()))
    }
}
