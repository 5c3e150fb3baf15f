//! What the text of a program tells, whatever its input.

use crate::ir::{Kind, Operator, Term};
use crate::shape::Tested;
use crate::{Name, Program};
use flowgraph_value::Text;

impl Program {
    /// Whether it has an `if`, or compares for equality, and so may deal with null itself.
    pub fn branches(&self) -> bool {
        contains(&self.root, |kind| {
            matches!(kind, Kind::If { .. } | Kind::Binary(Operator::Equal | Operator::NotEqual, ..))
        })
    }

    /// Whether it uses `has` or `type` anywhere, and so may expect other shapes than are known.
    pub fn tests_shape(&self) -> bool {
        let tests = |kind: &Kind| matches!(kind, Kind::Builtin(call) if matches!(call.builtin.name, "has" | "type"));
        contains(&self.root, tests)
            || self.definitions.iter().any(|definition| contains(&definition.body, tests))
    }

    /// The keys that it may read from `.`; `None` if it may use `.` in another way.
    pub fn keys_of_dot(&self) -> Option<Vec<Text>> {
        let mut keys = Vec::new();
        reads_only_keys(&self.root, &mut keys).then_some(keys)
    }

    /// The keys that it reads, of any value.
    pub fn tested(&self) -> Tested {
        let mut tested = Tested::default();
        read_by(&self.root, &mut tested, &mut Vec::new());
        tested
    }
}

/// Adds the keys and the names that a term reads.
pub(super) fn read_by<'t>(term: &'t Term, keys: &mut Tested, names: &mut Vec<&'t Name>) {
    match &term.kind {
        Kind::Field { key, .. } => keys.insert(key, true),
        Kind::Name(name) if !names.contains(&name) => names.push(name),
        Kind::Builtin(call) if call.builtin.name == "has" => {
            let key = call.arguments.first().and_then(|key| key.as_literal()?.as_text());
            key.into_iter().for_each(|key| keys.insert(key, false));
        }
        _ => {}
    }
    term.kind.for_each_child(|child| read_by(child, keys, names));
}

/// The arguments, if the term is a call of this builtin.
pub(super) fn call_of<'t>(term: &'t Term, name: &str) -> Option<&'t [Term]> {
    match &term.kind {
        Kind::Builtin(call) if call.builtin.name == name => Some(&call.arguments),
        _ => None,
    }
}

pub(super) fn reads_only_keys(term: &Term, keys: &mut Vec<Text>) -> bool {
    match &term.kind {
        Kind::Field { target, key, .. } if matches!(target.kind, Kind::Identity) => {
            keys.push(key.clone());
            true
        }
        Kind::Identity | Kind::Call { .. } => false,
        Kind::Builtin(call) if call.builtin.name != "not" => false,
        kind => {
            let mut only = true;
            kind.for_each_child(|child| only &= reads_only_keys(child, keys));
            only
        }
    }
}

pub(super) fn contains(term: &Term, wanted: fn(&Kind) -> bool) -> bool {
    let mut found = wanted(&term.kind);
    term.kind.for_each_child(|child| found = found || contains(child, wanted));
    found
}

pub(super) fn tests_keys_or_types(term: &Term) -> bool {
    contains(
        term,
        |kind| matches!(kind, Kind::Builtin(call) if matches!(call.builtin.name, "has" | "in" | "type" | "keys")),
    )
}
