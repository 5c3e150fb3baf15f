//! What a dry run does inside the machine: it forces choices, stands in for values that mocks cannot
//! give, and notes what it sees. No other run has any of this.

use super::facts::{grade, made_from};
use flowgraph::node::{Binding, Call, Evaluator, Expect, Expression, Loop, Name, Role};
use flowgraph::{Failure, Object, Schema, Text, Value, value};
use flowgraph_machine::machine::Probe;
use flowgraph_machine::plan::{NodePlan, NodeRef};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// A loop is left after so many passes.
const PASSES: usize = 25;

/// How much of some data is real. A node's data has the worst grade of all that it is made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    #[default]
    Given,
    /// Made from a schema: the keys are right, and the values are not.
    Shaped,
    Unknown,
}

/// What a node is made to do with its first item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Choice {
    /// Only its test with this number holds, or none.
    Pass(Option<usize>),
    /// Its items leave by this port in place of its running, since it has no test to force.
    Port(usize),
    Reject,
    Expire,
    Fail,
    /// It emits a made-up item in place of running, since the made-up input got it nowhere.
    StandIn,
}

/// What is known of a node before any trial.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) sources: Vec<usize>,
    /// The grade of what its call gives, if it emits that.
    pub(super) result: Option<Grade>,
    pub(super) stand_in: Value,
}

pub(super) struct Sighting {
    pub(super) site: NodeRef,
    /// Empty for the failure of a node.
    pub(super) field: String,
    pub(super) grade: Grade,
    /// `None` for a null.
    pub(super) failure: Option<Failure>,
}

/// Each node's facts, and the nodes by id.
type PlanFacts = (Vec<Facts>, HashMap<Text, usize>);

#[derive(Default)]
pub(super) struct Explorer {
    pub(super) facts: Arc<Vec<PlanFacts>>,
    pub(super) choices: BTreeMap<NodeRef, Choice>,
    /// By plan, the grades of its starting items and of its inputs.
    pub(super) entries: HashMap<usize, (Grade, Grade)>,
    pub(super) reached: BTreeSet<NodeRef>,
    /// By plan and node id, each port that has had an item.
    pub(super) routes: BTreeSet<(usize, Text, usize)>,
    pub(super) sightings: Vec<Sighting>,
    /// The first undo call of each node.
    pub(super) undo_calls: BTreeMap<NodeRef, Object>,
    /// By node id, how its next request ends.
    pub(super) verdicts: HashMap<Text, Choice>,
    pub(super) grades: HashMap<NodeRef, Grade>,
    /// The choice of the unit that is starting.
    pub(super) current: Option<Choice>,
    /// Whether a test has been forced against its data, which no real run would then have.
    pub(super) contradicted: bool,
    /// The words of those tests. One may be a key that such a test guards.
    pub(super) guarded: BTreeSet<String>,
    /// By word, the first test that had it.
    pub(super) tested: HashMap<String, NodeRef>,
    /// Whether two tests share a word, so that their outcomes may depend on each other.
    pub(super) correlated: bool,
    /// Tells that the dry run has used up its time.
    pub(super) is_overdue: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// The nodes of which a binding has given a certain null or failure.
    pub(super) doomed: BTreeSet<NodeRef>,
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

fn words(expression: &Expression) -> impl Iterator<Item = &str> {
    let all = expression.source.split(|c: char| !c.is_alphanumeric() && c != '_');
    all.filter(|word| !["", "item", "items", "nodes", "trigger", "inputs"].contains(word))
}

impl Explorer {
    fn grade(&self, site: NodeRef) -> Grade {
        self.grades.get(&site).copied().unwrap_or_default()
    }

    fn lower(&mut self, site: NodeRef, grade: Grade) {
        self.grades.insert(site, self.grade(site).max(grade));
    }

    /// How certain a failure of the node is.
    fn grade_of_failure(&self, site: NodeRef) -> Grade {
        match self.contradicted {
            _ if self.doomed.contains(&site) => Grade::Given,
            true => Grade::Unknown,
            false => self.grade(site).max(self.input_grade(site)),
        }
    }

    fn input_grade(&self, NodeRef { plan, node }: NodeRef) -> Grade {
        let sources = self.facts[plan].0[node].sources.iter();
        let entry = || self.entries.get(&plan).map_or(Grade::Unknown, |entry| entry.0);
        sources
            .map(|source| self.grade(NodeRef { plan, node: *source }))
            .max()
            .unwrap_or_else(entry)
    }

    /// Lets a certain null or failure stand, and stands in for any other.
    fn judge(
        &mut self,
        (site, node): (NodeRef, &NodePlan),
        expression: &Expression,
        result: Result<Value, Failure>,
        evaluator: &Evaluator<'_>,
    ) -> Result<Value, Failure> {
        let (mut grade, mut reads_skipped) = (Grade::Given, false);
        let (items, inputs) = self.entries.get(&site.plan).copied().unwrap_or_default();
        let reads = expression.references().map(|(_, reference)| &reference.name);
        let dot = expression
            .programs()
            .any(|(_, program)| program.keys_of_dot().is_none_or(|keys| !keys.is_empty()));
        for name in reads.chain(dot.then_some(&Name::Item)) {
            grade = grade.max(match name {
                Name::Item | Name::Items => self.input_grade(site),
                Name::Trigger => items,
                Name::Inputs => inputs,
                Name::Run | Name::Args => Grade::Unknown,
                Name::Result => self.facts[site.plan].0[site.node].result.unwrap_or(Grade::Unknown),
                Name::NodeItem(_) if evaluator.scope.lookup(name).is_ok_and(|it| it.is_null()) => {
                    reads_skipped = true;
                    Grade::Given
                }
                Name::NodeItem(id) | Name::NodeItems(id) => self.facts[site.plan]
                    .1
                    .get(id)
                    .map_or(Grade::Unknown, |at| self.grade(NodeRef { node: *at, ..site })),
                Name::Index | Name::Pass | Name::Now => Grade::Given,
            });
        }
        if self.facts[site.plan].0[site.node].result.is_none() {
            self.lower(site, grade);
        }
        if let Some(entry) = node.child.and_then(|child| self.entries.get_mut(&child)) {
            entry.1 = entry.1.max(grade);
        }
        // A constant, a node that was skipped and a key that a schema lacks hold on any data.
        let holds = match grade {
            Grade::Given if reads_skipped => !self.correlated,
            Grade::Given => !dot && expression.references().next().is_none(),
            _ => !words(expression).any(|word| self.guarded.contains(word)),
        };
        // A schema does not tell how long an array is, or which key a value picks.
        if self.contradicted && !holds || grade == Grade::Shaped && expression.source.contains('[')
        {
            grade = Grade::Unknown;
        }
        let unfit = |value: &Value| {
            let expect = expression.expect.filter(|it| !it.types.contains(&value.type_name()))?;
            Some(Failure::new(expect.code, format!("it must be {}", expect.what)))
        };
        let failure = match &result {
            Ok(Value::Null) => None,
            Err(failure) if failure.code() == "null_binding" => None,
            Ok(value) => match unfit(value) {
                None => return result,
                unfit => unfit,
            },
            Err(failure) => Some(failure.clone()),
        };
        if grade != Grade::Given || failure.is_none() {
            self.sightings.push(Sighting {
                site,
                field: expression.path.to_string(),
                grade,
                failure,
            });
        }
        if grade == Grade::Given {
            self.doomed.insert(site);
            return result;
        }
        if self.facts[site.plan].0[site.node].result.is_none() {
            self.lower(site, Grade::Unknown);
        }
        Ok(stand_in(expression.expect))
    }
}

impl Probe for Explorer {
    fn enter(&mut self, site: NodeRef, node: &NodePlan) -> Option<Value> {
        self.reached.insert(site);
        let (input, facts) = (self.input_grade(site), self.facts.clone());
        let facts = &facts[site.plan].0[site.node];
        let stands_in = self.choices.get(&site) == Some(&Choice::StandIn);
        let result = facts.result.filter(|_| !node.fields.disabled);
        let own = match self.choices.get(&site) {
            Some(Choice::StandIn) => Grade::Unknown,
            Some(Choice::Port(port)) => grade(node.kind.port_schema(*port).map(Schema::as_value)),
            Some(Choice::Fail) => input.max(Grade::Shaped),
            _ => result.unwrap_or(input),
        };
        self.lower(site, own);
        self.entries.extend(node.child.map(|child| (child, (input, Grade::Given))));
        stands_in.then(|| facts.stand_in.clone())
    }

    fn diverts(&mut self, site: NodeRef, node: &NodePlan) -> Option<(usize, Option<Value>)> {
        let Choice::Port(port) = *self.choices.get(&site)? else { return None };
        self.contradicted = true;
        Some((port, node.kind.port_schema(port).map(|schema| made_from(Some(schema.as_value())))))
    }

    fn begin(&mut self, site: NodeRef, node: &NodePlan, pass: usize) -> Option<Failure> {
        let overdue = node.info.role == Role::Repeat && pass >= PASSES;
        if overdue && node.kind.get::<Loop>().is_some_and(|it| it.on_limit.as_str() == "fail") {
            let failure =
                Failure::new("loop_limit", format!("it had not ended after {PASSES} passes"));
            let field = "config.while".into();
            self.sightings.push(Sighting {
                site,
                field,
                grade: Grade::Unknown,
                failure: Some(failure),
            });
        }
        let chosen = self.choices.get(&site).copied().filter(|it| *it != Choice::StandIn);
        if chosen.is_some() {
            self.choices.remove(&site);
        }
        self.current = if overdue { Some(Choice::Pass(None)) } else { chosen };
        if let Some(verdict @ (Choice::Reject | Choice::Expire)) = chosen {
            self.verdicts.insert(node.id.clone(), verdict);
        }
        (chosen == Some(Choice::Fail)).then(|| Failure::new("forced", "a dry run made this fail"))
    }

    fn eval(
        &mut self,
        site: NodeRef,
        node: &NodePlan,
        binding: &Binding,
        evaluator: &mut Evaluator<'_>,
    ) -> Result<Value, Failure> {
        match binding {
            // A loop whose `while` is simply true has to end too.
            Binding::Literal(_)
                if node.info.role == Role::Repeat && self.current == Some(Choice::Pass(None)) =>
            {
                self.contradicted = true;
                Ok(false.into())
            }
            Binding::Literal(value) => Ok(value.clone()),
            Binding::Array(all) => {
                all.iter().map(|it| self.eval(site, node, it, evaluator)).collect()
            }
            Binding::Object(all) => {
                let members = all
                    .iter()
                    .map(|(key, member)| Ok((key, self.eval(site, node, member, evaluator)?)));
                members.collect::<Result<Object, _>>().map(Value::from)
            }
            Binding::Expression(_) if self.is_overdue.as_ref().is_some_and(|it| it()) => {
                Err(Failure::new("stopped", "the dry run has used up its time"))
            }
            Binding::Expression(expression) => {
                let result = binding.eval(evaluator);
                let value = self.judge((site, node), expression, result, evaluator)?;
                let is_test = expression
                    .expect
                    .is_some_and(|it| it.types.contains(&"boolean") && it.types.len() == 2);
                for word in words(expression).filter(|_| is_test) {
                    self.correlated |= *self.tested.entry(word.into()).or_insert(site) != site;
                }
                let Some(Choice::Pass(holds)) = self.current.filter(|_| is_test) else {
                    return Ok(value);
                };
                let tests = node.kind.tests();
                let Some(number) =
                    tests.iter().position(|test| std::ptr::eq(&test.binding, binding))
                else {
                    return Ok(value);
                };
                let forced = holds == Some(number);
                if forced != (value == true) {
                    self.contradicted = true;
                    self.guarded.extend(words(expression).map(String::from));
                }
                Ok(forced.into())
            }
        }
    }

    fn failed(&mut self, site: NodeRef, node: &NodePlan, failure: &Failure) {
        // The failure of a sub-flow has been noted where it began.
        let is_echo = node.child.is_some() && self.sightings.iter().any(|it| it.field.is_empty());
        let grade = self.grade_of_failure(site);
        if !is_echo {
            let (field, failure) = (String::new(), Some(failure.clone()));
            self.sightings.push(Sighting { site, field, grade, failure });
        }
    }

    fn computed_undo(&mut self, site: NodeRef, call: Result<&Call, &Failure>) {
        match call {
            Ok(call) => _ = self.undo_calls.entry(site).or_insert_with(|| call.request.clone()),
            Err(failure) => {
                let (grade, failure) = (self.grade_of_failure(site), Some(failure.clone()));
                self.sightings.push(Sighting { site, field: "undo".into(), grade, failure });
            }
        }
    }

    fn leave(&mut self, plan: usize, node: &NodePlan, filled_ports: &[usize]) {
        self.routes.extend(filled_ports.iter().map(|port| (plan, node.id.clone(), *port)));
        let within = self.grades.iter().filter(|(own, _)| Some(own.plan) == node.child);
        let within = node.child.and_then(|_| within.map(|(_, grade)| *grade).max());
        if let Some((grade, at)) = within.zip(self.facts[plan].1.get(&node.id).copied()) {
            self.lower(NodeRef { plan, node: at }, grade);
        }
    }
}
