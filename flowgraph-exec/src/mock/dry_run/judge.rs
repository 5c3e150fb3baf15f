//! How certain a null or a failure is that a trial meets.

use super::certainty::goes_by_types;
use super::explorer::{Explorer, Sighting};
use super::facts::Grade;
use super::schemas::{declared_at, grade_of_part};
use super::tokens::{pipes_a_name, programs, words};
use flowgraph::node::{Expect, Expression, Form, Misfit, Name, Reference, Scope, UnfitPart};
use flowgraph::{Failure, Object, Value, value};
use flowgraph_machine::plan::{NodePlan, NodeRef};

/// A forced test with one of these may be one that no value of the made-up type passes.
const TESTS_OF_TYPES: [&str; 6] = ["type", "strings", "numbers", "booleans", "arrays", "objects"];

/// How the last result of an expression came about.
#[derive(Clone, Copy)]
pub(super) struct Evaluation {
    /// Of what it has read.
    reads: Grade,
    /// The same, or worse if the trial's path is one that this data would not take.
    grade: Grade,
    is_constant: bool,
    /// Whether real data would give a result of the same types, or fail as it did.
    goes_by_types: bool,
}

fn stand_in(expect: Option<&Expect>) -> Value {
    let Some(expect) = expect else { return "sample".into() };
    match expect.types.first().copied() {
        Some("boolean") => false.into(),
        Some("array") => value!([{}]),
        Some("object") => Object::new().into(),
        _ if expect.url => "https://example.com/sample".into(),
        _ => expect.sample.parse().unwrap_or_default(),
    }
}

fn reads_dot(expression: &Expression) -> bool {
    expression.programs().zip(programs(expression)).any(|((_, program), source)| {
        program.keys_of_dot().is_none_or(|keys| !keys.is_empty()) && !pipes_a_name(source)
    })
}

/// The failure of a field that is given a value of a type that it cannot take.
fn refusal(expression: &Expression, value: &Value) -> Option<Failure> {
    let expect = expression.expect.filter(|it| !it.types.contains(&value.type_name()))?;
    Some(Failure::new(expect.code, format!("it must be {}", expect.what)))
}

impl Explorer {
    pub(super) fn grade(&self, site: NodeRef) -> Grade {
        self.grades.get(&site).copied().unwrap_or_default()
    }

    pub(super) fn lower(&mut self, site: NodeRef, grade: Grade) {
        self.grades.insert(site, self.grade(site).max(grade));
    }

    pub(super) fn input_grade(&self, NodeRef { plan, node }: NodeRef) -> Grade {
        let sources = self.facts[plan].nodes[node].sources.iter();
        let entry = || self.entries.get(&plan).map_or(Grade::Unknown, |entry| entry.0);
        let grades = sources.map(|(node, _)| self.grade(NodeRef { plan, node: *node }));
        grades.max().unwrap_or_else(entry)
    }

    /// How certain a failure of the node is.
    pub(super) fn grade_of_failure(&self, site: NodeRef, failure: &Failure) -> Grade {
        let field = failure.message().strip_prefix('`').and_then(|rest| rest.split('`').next());
        let evaluation = field.and_then(|field| self.evaluations.get(&(site, field.into())));
        if self.doomed.contains(&site) || evaluation.is_some_and(|it| it.grade == Grade::Given) {
            Grade::Given
        } else if self.contradicted {
            Grade::Unknown
        } else {
            self.grade(site).max(self.input_grade(site))
        }
    }

    /// The keys that follow a name may lead to a part that its schema describes better than the rest.
    fn grade_of_read(&self, site: NodeRef, reference: &Reference) -> Grade {
        let facts = &self.facts[site.plan];
        let (items, inputs) = self.entries.get(&site.plan).copied().unwrap_or_default();
        let of_node = |id| facts.ids.get(id).copied();
        let emitted = |node: Option<usize>| {
            node.map_or(Grade::Unknown, |node| self.grade(NodeRef { node, ..site }))
        };
        let (whole, maker) = match &reference.name {
            Name::Item => (self.input_grade(site), facts.makers[site.node]),
            Name::Items => (self.input_grade(site), None),
            Name::Trigger => (items, facts.trigger),
            Name::Inputs => (inputs, None),
            Name::Run | Name::Args => (Grade::Unknown, None),
            Name::Result => (facts.nodes[site.node].result.unwrap_or(Grade::Unknown), None),
            Name::NodeItem(id) => (emitted(of_node(id)), of_node(id)),
            Name::NodeItems(id) => (emitted(of_node(id)), None),
            Name::Index | Name::Pass | Name::Now => (Grade::Given, None),
        };
        // A schema is no word on what a sub-flow is given by the flow around it.
        let maker = maker.filter(|it| site.plan == 0 || facts.nodes[*it].result.is_some());
        let root = maker.and_then(|it| facts.schema_of(it)).filter(|_| whole > Grade::Typed);
        let part = root.and_then(|root| {
            let first = |count| reference.keys[..count].iter().map(|(key, _)| key);
            let mut counts = (0..=reference.keys.len()).rev();
            let declared = counts.find_map(|count| declared_at(root, first(count)))?;
            Some(grade_of_part(root, declared.schema))
        });
        part.map_or(whole, |part| part.min(whole))
    }

    fn evaluation(&self, site: NodeRef, expression: &Expression, scope: &dyn Scope) -> Evaluation {
        let dot = reads_dot(expression);
        let mut reads = if dot { self.input_grade(site) } else { Grade::Given };
        let mut reads_skipped = false;
        for (_, reference) in expression.references() {
            let is_of_node = matches!(reference.name, Name::NodeItem(_));
            if is_of_node && scope.lookup(&reference.name).is_ok_and(|it| it.is_null()) {
                reads_skipped = true;
            } else {
                reads = reads.max(self.grade_of_read(site, reference));
            }
        }
        let is_constant = !dot && expression.references().next().is_none();
        // A constant, a node that was skipped and a key that a schema lacks hold on any data.
        let holds = match reads {
            Grade::Given if reads_skipped => !self.correlated,
            Grade::Given => is_constant,
            _ => !words(expression).any(|word| self.guarded.contains(word)),
        };
        // A schema does not tell how long an array is, or which key a value picks.
        let picks = reads != Grade::Given && expression.source.contains('[');
        let grade = if self.contradicted && !holds || picks { Grade::Unknown } else { reads };
        // Where branches give a key different types, a forced test of it may be what tells them apart.
        let goes_by_types = reads == Grade::Typed
            && holds
            && self.has_true_types()
            && goes_by_types(expression, scope);
        Evaluation { reads, grade, is_constant, goes_by_types }
    }

    /// Items that the author gave may have other types than those which would take a forced route.
    fn has_true_types(&self) -> bool {
        let has_given = self.entries.get(&0).is_some_and(|entry| entry.0 == Grade::Given);
        let tests_types = TESTS_OF_TYPES.iter().any(|word| self.guarded.contains(*word));
        !(self.contradicted && has_given || tests_types)
    }

    /// Lets a null or failure stand that the given data or a variation leads to. For any other, the
    /// trial goes on with a stand-in.
    pub(super) fn judge(
        &mut self,
        (site, node): (NodeRef, &NodePlan),
        expression: &Expression,
        result: Result<Value, Failure>,
        scope: &dyn Scope,
    ) -> Result<Value, Failure> {
        let evaluation = self.evaluation(site, expression, scope);
        let field = expression.path.to_string();
        self.evaluations.insert((site, field.clone()), evaluation);
        // The two sides of `//` may differ in type.
        let has_open_type = matches!(expression.form, Form::Program(_))
            && (!evaluation.goes_by_types || expression.source.contains("//"));
        self.pass_on(
            site,
            node,
            match evaluation.reads {
                Grade::Typed if has_open_type => Grade::Shaped,
                reads => reads,
            },
        );
        let failure = match &result {
            Ok(Value::Null) => None,
            Err(failure) if failure.code() == "null_binding" => None,
            Err(failure) => Some(failure.clone()),
            Ok(value) => match refusal(expression, value) {
                None => return result,
                refusal => refusal,
            },
        };
        if let Some(varied) = self.varied.as_mut().filter(|_| evaluation.reads < Grade::Unknown)
            && varied.exposes(site, expression, &result, scope)
        {
            return result;
        }
        if evaluation.grade == Grade::Given {
            // The failure of the node will be sighted.
            if failure.is_none() {
                self.sightings.push(Sighting { site, field, grade: Grade::Given, failure });
            }
            self.doomed.insert(site);
            return result;
        }
        let is_of_types = |failure: &Failure| {
            result.is_ok() || failure.code() == "expression" && !failure.message().contains("null")
        };
        let is_certain = evaluation.goes_by_types && failure.as_ref().is_some_and(is_of_types);
        let grade = if is_certain { Grade::Given } else { evaluation.grade };
        self.sightings.push(Sighting { site, field: field.clone(), grade, failure });
        let (reads, grade) = (Grade::Unknown, Grade::Unknown);
        let stood_in = Evaluation { reads, grade, is_constant: false, goes_by_types: false };
        self.evaluations.insert((site, field), stood_in);
        self.pass_on(site, node, Grade::Unknown);
        self.has_stood_in = true;
        Ok(stand_in(expression.expect))
    }

    /// A node's items, and the inputs of its sub-flow, are no better than what its bindings give.
    fn pass_on(&mut self, site: NodeRef, node: &NodePlan, grade: Grade) {
        if self.facts[site.plan].nodes[site.node].result.is_none() {
            self.lower(site, grade);
        }
        if let Some(entry) = node.child.and_then(|child| self.entries.get_mut(&child)) {
            entry.1 = entry.1.max(grade);
        }
    }

    /// Of the expressions that an argument comes from.
    fn evaluations_of(
        &self,
        site: NodeRef,
        misfit: &Misfit<'_>,
        part: &UnfitPart,
    ) -> Vec<Evaluation> {
        let expressions = misfit.binding.at(&part.path.0).expressions().into_iter();
        let known = expressions.filter_map(|it| self.evaluations.get(&(site, it.path.to_string())));
        known.copied().collect()
    }

    /// Tells whether the call goes ahead. As with a binding, it does unless the given data is at
    /// fault.
    pub(super) fn judge_arguments(&mut self, site: NodeRef, misfit: &Misfit<'_>) -> bool {
        let (mut is_certain, mut is_given, mut is_varied) = (false, false, false);
        for part in misfit.parts() {
            let all = self.evaluations_of(site, misfit, &part);
            let has_wrong_type = part.has_wrong_type && !part.value.is_null();
            is_certain |= all.iter().all(|it| it.is_constant || has_wrong_type && it.goes_by_types);
            is_given |= all.iter().all(|it| it.grade == Grade::Given);
            is_varied |= all.iter().all(|it| it.reads < Grade::Unknown)
                && self.varied.as_ref().is_some_and(|it| it.explains(site, misfit.field, &part));
        }
        if let Some(varied) = self.varied.as_mut().filter(|_| is_varied) {
            varied.blame(site, &misfit.failure());
        } else if is_given && !is_certain {
            self.doomed.insert(site);
            return false;
        }
        let grade = if is_certain { Grade::Given } else { Grade::Unknown };
        let (field, failure) = (misfit.field.into(), Some(misfit.failure()));
        self.sightings.push(Sighting { site, field, grade, failure });
        true
    }
}
