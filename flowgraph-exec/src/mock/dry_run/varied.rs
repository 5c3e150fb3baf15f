//! The trials that repeat an earlier one with one [`Variation`]. What fails only in such a trial is
//! a risk.

use super::certainty::{is_null, parses_text};
use super::explorer::{Choices, Explorer};
use super::facts::{Grade, PlanFacts};
use super::tokens::words;
use super::trial::Start;
use super::variation::{self, Becomes, Source, Variation};
use flowgraph::node::{Expression, Scope, UnfitPart};
use flowgraph::{Failure, Value};
use flowgraph_machine::plan::{Compiled, NodeRef};
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

/// By node and field, where the trials without a variation have seen a null or a failure.
pub(super) type Sighted = BTreeSet<(NodeRef, String)>;

/// In [`Explorer::readers`], the word of a binding that passes a whole object on.
pub(super) const ANY_WORD: &str = "";

/// The trials that are due.
#[derive(Default)]
pub(super) struct Queue<'a> {
    pub(super) due: VecDeque<(&'a Start, Choices, Variation)>,
    variations: HashMap<Source, Vec<Variation>>,
    /// By source and number, each variation with a node that it is tried on.
    tried: HashSet<(Source, usize, NodeRef)>,
}

impl<'a> Queue<'a> {
    /// Adds a trial for each variation that a node reads here for the first time.
    pub(super) fn follow(
        &mut self,
        flow: &Compiled,
        facts: &[PlanFacts],
        (start, choices): (&'a Start, &Choices),
        seen: &Explorer,
    ) {
        let all_readers: BTreeSet<_> = seen.readers.values().flatten().copied().collect();
        let nodes = seen.reached.iter().map(|site| Source::Node(*site));
        for source in nodes.chain([Source::Inputs]).filter(|it| !start.is_given(*it)) {
            let all = self.variations.entry(source);
            let all = all.or_insert_with(|| variation::of(source, flow, facts));
            for (number, variation) in all.iter().enumerate() {
                if self.due.len() > super::TRIALS {
                    return;
                }
                let readers = match variation.word() {
                    Some(word) => [seen.readers.get(word), seen.readers.get(ANY_WORD)],
                    None => [Some(&all_readers), None],
                };
                let known = self.tried.len();
                let readers = readers.into_iter().flatten().flatten();
                self.tried.extend(readers.map(|reader| (source, number, *reader)));
                if self.tried.len() > known {
                    self.due.push_back((start, choices.clone(), variation.clone()));
                }
            }
        }
    }
}

/// The state of one such trial.
pub(super) struct Varied {
    pub(super) variation: Variation,
    sighted: Arc<Sighted>,
    was_read: bool,
    /// Whether a test was forced after that, so that the value may be where it could never come.
    is_moot: bool,
    /// The nodes in which the variation has led to a null or a failure.
    exposed: BTreeSet<NodeRef>,
    /// The failures that the variation is to blame for.
    pub(super) risks: Vec<(NodeRef, Failure)>,
}

impl Varied {
    pub(super) fn new(variation: Variation, sighted: Arc<Sighted>) -> Self {
        let (exposed, risks) = Default::default();
        Self { variation, sighted, was_read: false, is_moot: false, exposed, risks }
    }

    pub(super) fn note_read(&mut self, expression: &Expression) {
        let word = self.variation.word();
        self.was_read |= word.is_none_or(|word| words(expression).any(|own| own == word));
    }

    pub(super) fn note_hidden_read(&mut self) {
        self.was_read = true;
    }

    pub(super) fn note_forcing(&mut self) {
        self.is_moot |= self.was_read;
    }

    /// Whether the null or failure of an expression comes from the variation, and so must stand.
    pub(super) fn exposes(
        &mut self,
        site: NodeRef,
        expression: &Expression,
        result: &Result<Value, Failure>,
        scope: &dyn Scope,
    ) -> bool {
        let reads_null =
            || expression.references().any(|(_, it)| !it.guarded && is_null(it, scope));
        // The variation may only have led the program to a made-up text.
        let is_unclear = result.is_err() && parses_text(expression) && !reads_null();
        let is_new = !is_unclear && !self.sighted.contains(&(site, expression.path.to_string()));
        self.exposed.extend(is_new.then_some(site));
        is_new
    }

    /// Whether the variation is why an argument does not fit.
    pub(super) fn explains(&self, site: NodeRef, field: &str, part: &UnfitPart) -> bool {
        let is_new = || !self.sighted.contains(&(site, field.into()));
        match &self.variation.becomes {
            Becomes::Option(option) if *option == part.value => true,
            Becomes::Empty if part.value.as_array().is_some_and(|it| it.is_empty()) => true,
            _ => part.has_wrong_type && (part.value.is_null() || is_new()),
        }
    }

    /// `input` is the grade of the node's items.
    pub(super) fn failed(&mut self, site: NodeRef, field: &str, input: Grade, failure: &Failure) {
        let is_new = input < Grade::Unknown && !self.sighted.contains(&(site, field.into()));
        // These come from the dry run itself, or from its mock of a model.
        let is_own =
            ["stopped", "forced", "loop_limit", "invalid_output"].contains(&failure.code());
        if !is_own && (is_new || self.exposed.contains(&site)) {
            self.blame(site, failure);
        }
    }

    pub(super) fn blame(&mut self, site: NodeRef, failure: &Failure) {
        if !self.is_moot {
            self.risks.push((site, failure.clone()));
        }
    }
}
