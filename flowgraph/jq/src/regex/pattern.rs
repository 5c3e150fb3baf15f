//! The matcher on its own, for the patterns of JSON Schemas.

use super::compile::{compile, parsing_steps};
use super::{Flags, Regex, Search};
use crate::meter::Meter;
use crate::{Bounds, NullOrder};
use fancy_regex::Expr;

/// A regular expression whose searches are counted in steps. `$` matches only at the very end.
#[derive(Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// `None` if the pattern is malformed, or too large.
    pub fn new(source: &str) -> Option<Self> {
        // A `\z` anywhere makes each `$` exact, and this one matches nothing more.
        let source = format!("{source}|(?!)\\z");
        parsing_steps(&source).ok()?;
        let bounds = Bounds::default();
        let meter = Meter::new(&bounds, None, NullOrder::default());
        compile(&meter, &source, Flags::default()).ok().map(Self)
    }

    /// Whether it matches somewhere in the text, and the steps that took. `None` if it takes more
    /// than `most_steps`.
    pub fn is_match(&self, text: &str, most_steps: u64) -> Option<(bool, u64)> {
        let bounds = Bounds::default().with_expression_steps(most_steps);
        let meter = Meter::new(&bounds, None, NullOrder::default());
        let found = Search::new(&meter, &self.0, text).and_then(|mut it| it.next()).ok()?;
        Some((found.is_some(), meter.steps_taken()))
    }

    /// How many characters and classes a pattern has once its repetitions are written out. `None`
    /// if it is malformed, or needs backtracking.
    pub fn size_if_regular(source: &str) -> Option<u64> {
        size(&Expr::parse_tree(source).ok()?.expr)
    }
}

fn size(part: &Expr) -> Option<u64> {
    match part {
        Expr::Concat(parts) | Expr::Alt(parts) => {
            parts.iter().try_fold(0_u64, |sum, part| Some(sum.saturating_add(size(part)?)))
        }
        Expr::Group(inner) => size(inner),
        Expr::Repeat { child, lo, hi, .. } => {
            let copies = if *hi == usize::MAX { (*lo).max(1) } else { *hi };
            Some(size(child)?.saturating_mul(copies as u64))
        }
        Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => Some(1),
        Expr::Assertion(fancy_regex::Assertion::StartText | fancy_regex::Assertion::EndText) => {
            Some(1)
        }
        _ => None,
    }
}
