use super::MARK;
use super::forms::Reading;
use super::scan::Scan;
use super::scrubber::Search;
use std::ops::Range;

/// Scrubs a text that comes in pieces, wherever they are cut. What [`Self::push`] and
/// [`Self::finish`] give, joined, is what [`Scrubber::text`](super::Scrubber::text) gives.
pub struct ScrubStream {
    search: Search,
    scans: Vec<Scan>,
    /// The text from the offset `base` on.
    held: String,
    base: usize,
    /// The offset up to which text has been given out or replaced.
    done: usize,
    found: Vec<Range<usize>>,
}

impl ScrubStream {
    pub(super) fn new(search: Search, readings: impl IntoIterator<Item = Reading>) -> Self {
        let scans = match &search {
            Search::For(patterns) => readings.into_iter().map(|way| patterns.scan(way)).collect(),
            Search::Nothing | Search::Everything => Vec::new(),
        };
        Self { search, scans, held: String::new(), base: 0, done: 0, found: Vec::new() }
    }

    /// Takes the next piece, and gives what is safe to show. An end that could be the start of a
    /// secret is held back, so the result may be empty.
    pub fn push(&mut self, piece: &str) -> String {
        self.read(piece, false)
    }

    /// Ends the text and gives what was held back. The stream is then ready for another text.
    pub fn finish(&mut self) -> String {
        let rest = self.read("", true);
        *self = Self::new(self.search.clone(), Reading::ALL);
        rest
    }

    pub(super) fn read(&mut self, piece: &str, complete: bool) -> String {
        self.held.push_str(piece);
        let end = self.base + self.held.len();
        match &self.search {
            Search::For(patterns) => {
                for scan in &mut self.scans {
                    scan.advance(patterns, (&self.held, self.base), complete, &mut self.found);
                }
            }
            Search::Everything => self.found.push(0..end),
            Search::Nothing => {}
        }
        let open = self.scans.iter().map(Scan::settled).min().filter(|_| !complete);
        self.release(self.base + self.held.floor_char_boundary(open.unwrap_or(end) - self.base))
    }

    /// Gives out the text before `settled`. Finds that overlap share one mark.
    fn release(&mut self, settled: usize) -> String {
        let part = |from: usize, to: usize| self.held.get(from - self.base..to - self.base);
        let mut shown = String::new();
        self.found.sort_by_key(|find| find.start);
        let ready = self.found.partition_point(|find| find.start < settled);
        for find in self.found.drain(..ready) {
            if find.start >= self.done {
                shown.extend(part(self.done, find.start));
                shown.push_str(MARK);
            }
            self.done = self.done.max(find.end);
        }
        shown.extend(part(self.done, settled));
        self.done = self.done.max(settled);
        self.held.drain(..settled - self.base);
        self.base = settled;
        shown
    }
}

impl std::fmt::Debug for ScrubStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ScrubStream").finish_non_exhaustive()
    }
}
