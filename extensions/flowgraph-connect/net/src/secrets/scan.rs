//! Finds secrets in one reading of a text, a byte at a time. Offsets count from the text's start.

use super::forms::{Reading, Unescaped};
use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::nfa::contiguous::NFA;
use std::collections::VecDeque;
use std::ops::Range;

pub(super) struct Patterns {
    automaton: NFA,
    start: StateID,
}

impl Patterns {
    /// None if they are too large for an automaton.
    pub(super) fn new(patterns: impl IntoIterator<Item = String>) -> Option<Self> {
        // Header names and host names come back in lower case.
        let automaton =
            NFA::builder().ascii_case_insensitive(true).prefilter(false).build(patterns).ok()?;
        Some(Self { start: automaton.start_state(Anchored::No).ok()?, automaton })
    }

    pub(super) fn scan(&self, reading: Reading) -> Scan {
        Scan { reading, state: self.start, at: 0, starts: VecDeque::new() }
    }
}

pub(super) struct Scan {
    reading: Reading,
    state: StateID,
    at: usize,
    /// Where each of the latest bytes came from, as far back as a match could begin.
    starts: VecDeque<usize>,
}

impl Scan {
    /// No later find begins before this offset.
    pub(super) fn settled(&self) -> usize {
        self.starts.front().copied().unwrap_or(self.at)
    }

    /// Reads on in `text`, which begins at `base`. Unless it is `complete`, an escape that may be
    /// cut off is left for the next call.
    pub(super) fn advance(
        &mut self,
        patterns: &Patterns,
        (text, base): (&str, usize),
        complete: bool,
        found: &mut Vec<Range<usize>>,
    ) {
        while let Some(rest @ [first, ..]) = text.as_bytes().get(self.at - base..) {
            if !complete && rest.len() < self.reading.reach(rest) {
                return;
            }
            let (read, length) =
                self.reading.unescape(rest).unwrap_or((Unescaped::Byte(*first), 1));
            let source = self.at..self.at + length;
            self.at = source.end;
            match read {
                Unescaped::Byte(byte) => self.step(patterns, byte, &source, found),
                Unescaped::Char(read) => {
                    for byte in read.encode_utf8(&mut [0; 4]).bytes() {
                        self.step(patterns, byte, &source, found);
                    }
                }
            }
        }
    }

    fn step(
        &mut self,
        Patterns { automaton, start }: &Patterns,
        byte: u8,
        source: &Range<usize>,
        found: &mut Vec<Range<usize>>,
    ) {
        self.state = automaton.next_state(Anchored::No, self.state, byte);
        if self.state == *start {
            return self.starts.clear();
        }
        if self.starts.len() == automaton.max_pattern_len() {
            self.starts.pop_front();
        }
        self.starts.push_back(source.start);
        if automaton.is_match(self.state) {
            let lengths = (0..automaton.match_len(self.state))
                .map(|index| automaton.pattern_len(automaton.match_pattern(self.state, index)));
            let first = self.starts.len().saturating_sub(lengths.max().unwrap_or(1));
            let begin = self.starts.get(first).copied().unwrap_or(source.start);
            match found.last_mut() {
                Some(last) if last.contains(&begin) => last.end = last.end.max(source.end),
                _ => found.push(begin..source.end),
            }
        }
    }
}
