//! Other values that a schema allows than the one that is made from it.

use super::facts::PlanFacts;
use super::schemas::{is_required, made_from, only_form, options};
use super::tokens::words_of;
use flowgraph::node::{Path, Segment, admits_null, resolve};
use flowgraph::{Array, Value, value};
use flowgraph_machine::plan::{Compiled, NodeRef};

/// The most values of one `enum` that are tried.
const MOST_OPTIONS: usize = 16;

/// What gives made-up values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Inputs,
    /// A trigger, a node that makes a call, or the answer to an approval.
    Node(NodeRef),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Becomes {
    Null,
    Absent,
    Empty,
    /// The array has its element twice.
    Twice,
    /// One of the values of an `enum`.
    Option(Value),
}

/// A change of one place in what a source gives.
#[derive(Clone, Debug)]
pub(super) struct Variation {
    pub(super) source: Source,
    path: Path,
    pub(super) becomes: Becomes,
}

/// All variations of what a source gives.
pub(super) fn of(source: Source, flow: &Compiled, facts: &[PlanFacts]) -> Vec<Variation> {
    let mut finder = Finder { source, found: Vec::new() };
    match source {
        Source::Inputs => {
            for (name, input) in flow.plans[0].inputs.iter().filter(|it| it.1.default.is_none()) {
                if let Some(schema) = input.schema.as_ref().map(|schema| schema.as_value()) {
                    finder.visit(schema, schema, &made_from(Some(schema)), Path::of(name));
                }
            }
        }
        Source::Node(site) if flow.node(site).kind.can_be_rejected() => {
            for (key, _) in reviewers_words().members() {
                finder.add(&Path::of(key), Becomes::Absent);
            }
        }
        Source::Node(site) => {
            let facts = &facts[site.plan].nodes[site.node];
            if let Some(schema) = &facts.schema {
                finder.visit(schema, schema, &facts.stand_in, Path::default());
            }
        }
    }
    finder.found
}

/// What a reviewer may add to a yes or a no.
pub(super) fn reviewers_words() -> Value {
    value!({"comment": "sample", "by": "sample"})
}

struct Finder {
    source: Source,
    found: Vec<Variation>,
}

impl Finder {
    fn add(&mut self, path: &Path, becomes: Becomes) {
        self.found.push(Variation { source: self.source, path: path.clone(), becomes });
    }

    /// It follows the made-up `value`, and so ends in a schema that refers to itself.
    fn visit(&mut self, root: &Value, schema: &Value, value: &Value, path: Path) {
        if admits_null(resolve(root, schema)) && !value.is_null() {
            self.add(&path, Becomes::Null);
        }
        let Some(schema) = only_form(root, schema) else { return };
        if let Some(listed) = options(schema) {
            for option in listed.iter().filter(|it| !it.is_null()).take(MOST_OPTIONS) {
                self.add(&path, Becomes::Option(option.clone()));
            }
            return;
        }
        for (key, member) in value.members() {
            let Some(property) = schema["properties"].get(key) else { continue };
            // To a binding, an absent key is null, so one of the two is enough.
            if !is_required(schema, key) && !admits_null(resolve(root, property)) {
                self.add(&path.join(key), Becomes::Absent);
            }
            self.visit(root, property, member, path.join(key));
        }
        let Some(first) = value.elements().first().filter(|_| schema["prefixItems"].is_null())
        else {
            return;
        };
        if schema["minItems"].as_u64().unwrap_or(0) == 0 {
            self.add(&path, Becomes::Empty);
        }
        let may_repeat = schema["uniqueItems"] != true && schema["maxItems"].as_u64() != Some(1);
        if may_repeat && value.elements().len() == 1 {
            self.add(&path, Becomes::Twice);
        }
        self.visit(root, &schema["items"], first, path.join(0));
    }
}

impl Variation {
    /// A word of each binding that reads the place. `None` if the place is the whole value.
    pub(super) fn word(&self) -> Option<&str> {
        self.path.0.iter().rev().find_map(|segment| match segment {
            Segment::Key(key) => words_of(key).next(),
            Segment::Index(_) => None,
        })
    }

    pub(super) fn apply(&self, value: &mut Value) {
        self.change(value, &self.path.0);
    }

    fn change(&self, value: &mut Value, path: &[Segment]) {
        match (path, &self.becomes, value) {
            ([Segment::Key(key)], Becomes::Absent, Value::Object(members)) => {
                members.remove(key);
            }
            ([Segment::Key(key), rest @ ..], _, Value::Object(members)) => {
                members.update(key, |member| self.change(member, rest));
            }
            ([Segment::Index(index), rest @ ..], _, Value::Array(elements)) => {
                elements.update(*index, |element| self.change(element, rest));
            }
            ([], Becomes::Null, value) => *value = Value::Null,
            ([], Becomes::Empty, value) => *value = Array::new().into(),
            ([], Becomes::Twice, Value::Array(elements)) => elements.extend(elements.to_vec()),
            ([], Becomes::Option(option), value) => *value = option.clone(),
            _ => {}
        }
    }

    /// Such as `user.email is absent`. `source` is the name of that.
    pub(super) fn describe(&self, source: &str) -> String {
        let place = Path::of(source).concat(&self.path);
        match &self.becomes {
            Becomes::Null => format!("{place} is null"),
            Becomes::Absent => format!("{place} is absent"),
            Becomes::Empty => format!("{place} is empty"),
            Becomes::Twice => format!("{place} has two elements"),
            Becomes::Option(option) => format!("{place} is {option}"),
        }
    }
}
