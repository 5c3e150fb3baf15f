//! Parsing again with the clear mends applied.

use super::{synonyms, values};
use crate::spelling::misspelt;
use flowgraph::node::{Expression, Fault, Library, Path, Problem, Reader, Segment};
use flowgraph::{Object, Value};
use std::sync::Arc;

/// A mend can uncover another fault, as a misspelt `config` hides its keys.
const ROUNDS: usize = 4;

/// A change to one node, one edge or the graph's own fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mend {
    /// Moves the value at the fault to this path.
    Move(Path),
    /// Replaces the value at the fault.
    Set(Value),
    /// Moves the key at the fault to this path, and gives it this value.
    Convert(Path, Value),
}

/// A fault, and its mend if that is clear.
#[derive(Clone, Debug)]
pub struct Flaw {
    /// What is wrong, and where.
    pub fault: Fault,
    /// The change that the model presumes.
    pub mend: Option<Mend>,
}

pub(super) struct Parsed<T> {
    pub(super) value: Value,
    pub(super) result: Option<T>,
    pub(super) flaws: Vec<Flaw>,
    pub(super) expressions: Vec<Arc<Expression>>,
    pub(super) lookalikes: Vec<Path>,
    pub(super) library: Option<Arc<Library>>,
}

pub(super) fn parse<T>(
    mut value: Value,
    read: impl Fn(&Value, &mut Reader) -> Option<T>,
    mend_of: impl Fn(&Value, &Fault) -> Option<Mend>,
) -> Parsed<T> {
    let (mut flaws, mut round) = (Vec::new(), 0);
    loop {
        let (mut reader, mended) = (Reader::default(), flaws.len());
        let result = read(&value, &mut reader);
        round += 1;
        for fault in reader.faults.iter().filter(|_| round <= ROUNDS) {
            if let Some(mend) = mend_of(&value, fault) {
                mend.apply(&mut value, &fault.path);
                flaws.push(Flaw { fault: fault.clone(), mend: Some(mend) });
            }
        }
        if flaws.len() == mended {
            flaws.extend(reader.faults.into_iter().map(|fault| Flaw { fault, mend: None }));
            return Parsed {
                value,
                result,
                flaws,
                expressions: reader.expressions,
                lookalikes: reader.lookalikes,
                library: reader.library,
            };
        }
    }
}

/// The mend of a key or a value that is misspelt, or written as other engines have it.
pub(super) fn rename_or_respell(root: &Value, fault: &Fault) -> Option<Mend> {
    match (&fault.problem, fault.path.0.split_last()?) {
        (Problem::Unknown { known }, (Segment::Key(key), parent)) => {
            let parent = Path(parent.to_vec());
            let free = known.iter().copied().filter(|name| parent.find(root).get(name).is_none());
            synonyms::of_key(root, &fault.path, known)
                .or_else(|| Some(Mend::Move(parent.join(misspelt(key, free)?))))
        }
        (Problem::Choice { choices }, (Segment::Key(key), _)) => {
            let written = fault.path.find(root);
            let word = synonyms::of_choice(key, written, choices)
                .or_else(|| misspelt(written.as_str()?, choices.iter().copied()))?;
            Some(Mend::Set(word.into()))
        }
        (Problem::Choice { choices }, _) => Some(Mend::Set(
            misspelt(fault.path.find(root).as_str()?, choices.iter().copied())?.into(),
        )),
        (Problem::Invalid(wanted), (Segment::Key(key), _)) => {
            values::reshaped(key, fault.path.find(root), wanted).map(Mend::Set)
        }
        _ => None,
    }
}

impl Mend {
    /// Makes the change to `root`, whose fault is at `at`.
    pub fn apply(&self, root: &mut Value, at: &Path) {
        match self {
            Self::Set(value) => put(root, &at.0, Some(value.clone())),
            Self::Move(to) => {
                let value = at.find(root).clone();
                put(root, &at.0, None);
                put(root, &to.0, Some(value));
            }
            Self::Convert(to, value) => {
                put(root, &at.0, None);
                put(root, &to.0, Some(value.clone()));
            }
        }
    }
}

/// Sets or removes what is at `path`, making objects on the way.
fn put(root: &mut Value, path: &[Segment], value: Option<Value>) {
    match (root, path) {
        (root, []) => *root = value.unwrap_or_default(),
        (Value::Object(members), [Segment::Key(key)]) if value.is_none() => _ = members.remove(key),
        (Value::Object(members), [Segment::Key(key), rest @ ..]) => {
            if members[key].is_null() {
                members.insert(key, Object::new());
            }
            members.update(key, |inner| put(inner, rest, value));
        }
        (Value::Array(elements), [Segment::Index(index), rest @ ..]) => {
            elements.update(*index, |inner| put(inner, rest, value));
        }
        _ => {}
    }
}
