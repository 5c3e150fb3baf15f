//! `|`, `//` and `=` are looser in jq than people expect, and then take in too much.

use super::operators::is_test;
use super::tree::{Binary, Kind, Level, Node};
use super::{Habit, Need, Translation, leading_word, lists};
use std::ops::Range;

/// Builtins to which nobody gives true or false.
const TAKE_NO_BOOLEAN: &str = "length test contains startswith endswith index any all has IN in tonumber \
    fromdate ascii_downcase ascii_upcase downcase upcase trim split join map keys add min max first last \
    floor ceil round abs";

/// The filters that make a text of something else.
const GIVE_TEXT: &str = "tostring join tofixed todate strftime";

/// Signs whose absence has made the parser group the program in another way.
pub(super) struct Missing {
    /// Each with the byte that it belongs before, in the order of the source.
    signs: Vec<(usize, char)>,
    habit: Habit,
}

impl Missing {
    /// Adds the signs, and has `translate` deal with the other habits.
    pub(super) fn add_to(
        self,
        program: &str,
        translate: impl FnOnce(&str) -> Option<Translation>,
    ) -> Translation {
        let mut text = program.to_owned();
        for (at, sign) in self.signs.iter().rev() {
            text.insert(*at, *sign);
        }
        let mut translation = translate(&text).unwrap_or(Translation { text, habits: Vec::new() });
        let before = |at: usize| {
            at - self
                .signs
                .iter()
                .enumerate()
                .filter(|(added, (sign, _))| sign + added < at)
                .count()
        };
        for Habit { span, .. } in &mut translation.habits {
            *span = before(span.start)..before(span.end);
        }
        translation.habits.push(self.habit);
        translation.habits.sort_by_key(|habit| habit.span.start);
        translation
    }
}

/// What the writer of this operation has left out.
pub(super) fn missing(binary: &Binary<'_>, source: &str, need: Need) -> Option<Missing> {
    let span = binary.operator_span.clone();
    let around = |group: Range<usize>| vec![(group.start, '('), (group.end, ')')];
    let (signs, foreign, jq) = match binary.operator {
        "|" => of_pipe(binary, source).map(|(group, foreign, jq)| (around(group), foreign, jq))?,
        "//" | "??" => (around(of_default(binary)?), "a // b > c", "(a // b) > c"),
        "=" if need == Need::Test => (vec![(span.end, '=')], "=", "=="),
        _ => return None,
    };
    Some(Missing { signs, habit: Habit { span, foreign: foreign.into(), jq: jq.into() } })
}

/// The last operand of a chain of `and` and `or`, or the node itself.
fn last_test<'n, 's>(node: &'n Node<'s>) -> &'n Node<'s> {
    let chain = node.as_binary().filter(|it| matches!(it.level, Level::Or | Level::And));
    chain.map_or(node, |chain| last_test(&chain.right))
}

fn is_path(node: &Node<'_>) -> bool {
    matches!(node.kind, Kind::Member { .. } | Kind::Jq(Level::Atom, _) | Kind::Name("items"))
}

/// The end of the filters that follow a pipe, up to the first operator between them.
fn end_of_filters(node: &Node<'_>) -> usize {
    match node.as_binary() {
        Some(pipe) if pipe.level == Level::Pipe && pipe.left.as_binary().is_none() => {
            end_of_filters(&pipe.right)
        }
        Some(other) => end_of_filters(&other.left),
        None => node.span.end,
    }
}

fn of_pipe(pipe: &Binary<'_>, source: &str) -> Option<(Range<usize>, &'static str, &'static str)> {
    let (whole, last) = (pipe.left.as_binary()?, last_test(&pipe.left));
    let filter = leading_word(&source[pipe.right.span.clone()]);
    if filter.is_empty() || !matches!(leftmost(&pipe.right).kind, Kind::Name(_) | Kind::Call { .. })
    {
        return None;
    }
    let from = |operand: &Node<'_>| operand.span.start..end_of_filters(&pipe.right);
    match (whole.level, last.as_binary()) {
        (Level::Sum, _) => {
            let adds_to_text = leftmost(&pipe.left).as_text().is_some() && is_path(&whole.right);
            let is_meant = adds_to_text && lists(GIVE_TEXT, filter);
            is_meant.then(|| (from(&whole.right), "\"text\" + a | f", "\"text\" + (a | f)"))
        }
        _ if !lists(TAKE_NO_BOOLEAN, filter) => None,
        (Level::And, None) if is_path(last) || matches!(last.kind, Kind::Group(_)) => {
            Some((from(last), "a and b | f", "a and (b | f)"))
        }
        // With no test before it, `or` may be meant to pick a value, which is another mistake.
        (Level::Or, None) if is_path(last) && is_test(&whole.left) => {
            Some((from(last), "a or b | f", "a or (b | f)"))
        }
        (_, Some(test)) if test.level == Level::Comparison && is_path(&test.right) => {
            Some((from(&test.right), "a > b | f", "a > (b | f)"))
        }
        _ => None,
    }
}

fn leftmost<'n, 's>(node: &'n Node<'s>) -> &'n Node<'s> {
    node.as_binary().map_or(node, |binary| leftmost(&binary.left))
}

/// In `x // 0 > 5`, the default is compared and not the value.
fn of_default(default: &Binary<'_>) -> Option<Range<usize>> {
    let mut test = default.right.as_binary()?;
    while test.level < Level::Comparison {
        test = test.left.as_binary()?;
    }
    let is_literal = matches!(test.left.kind, Kind::Number) || test.left.as_text().is_some();
    let value = last_test(&default.left);
    (test.level == Level::Comparison && is_literal && is_path(value))
        .then_some(value.span.start..test.left.span.end)
}
