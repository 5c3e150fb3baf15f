//! What a dry run does inside the machine: it forces choices, stands in for values that mocks cannot
//! give, and notes what it sees. No other run has any of this.

use super::facts::{Grade, PlanFacts};
use super::judge::Evaluation;
use super::schemas::{grade, made_from};
use super::tokens::words;
use super::variation::Source;
use super::varied::{ANY_WORD, Varied};
use flowgraph::node::{Binding, Call, Evaluator, Expression, Loop, Misfit, Role};
use flowgraph::{Failure, Object, Schema, Text, Value};
use flowgraph_machine::machine::Probe;
use flowgraph_machine::plan::{NodePlan, NodeRef};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// A loop is left after so many passes.
const PASSES: usize = 25;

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

pub(super) type Choices = BTreeMap<NodeRef, Choice>;

pub(super) struct Sighting {
    pub(super) site: NodeRef,
    /// Empty for the failure of a node.
    pub(super) field: String,
    /// A failure that is certain has [`Grade::Given`], whatever its data.
    pub(super) grade: Grade,
    /// `None` for a null.
    pub(super) failure: Option<Failure>,
}

#[derive(Default)]
pub(super) struct Explorer {
    pub(super) facts: Arc<Vec<PlanFacts>>,
    pub(super) choices: Choices,
    /// Set if the trial has a variation.
    pub(super) varied: Option<Varied>,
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
    /// By node and field.
    pub(super) evaluations: HashMap<(NodeRef, String), Evaluation>,
    /// By word, the nodes that have evaluated a binding with it.
    pub(super) readers: HashMap<String, BTreeSet<NodeRef>>,
    /// The choice of the unit that is starting.
    pub(super) current: Option<Choice>,
    /// Whether a test has been forced against its data, which no real run would then have.
    pub(super) contradicted: bool,
    /// Whether a stand-in has taken the place of a binding's result.
    pub(super) has_stood_in: bool,
    /// The words of the forced tests. One may be a key that such a test guards.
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

impl Explorer {
    fn contradict(&mut self) {
        self.contradicted = true;
        if let Some(varied) = &mut self.varied {
            varied.note_forcing();
        }
    }

    fn note_read(&mut self, site: NodeRef, expression: &Expression) {
        if let Some(varied) = &mut self.varied {
            return varied.note_read(expression);
        } else if self.evaluations.contains_key(&(site, expression.path.to_string())) {
            return;
        }
        let passes_object = expression.expect.is_some_and(|it| it.types == ["object"]);
        let is_whole = passes_object || words(expression).next().is_none();
        for word in words(expression).chain(is_whole.then_some(ANY_WORD)) {
            self.readers.entry(word.into()).or_default().insert(site);
        }
    }

    /// The outcome that the test with this number must have, if the trial or the flow leaves it one.
    fn forced_outcome(&self, site: NodeRef, node: &NodePlan, number: usize) -> Option<bool> {
        if let Some(Choice::Pass(holds)) = self.current {
            return Some(holds == Some(number));
        } else if !self.contradicted && !self.has_stood_in {
            return None;
        }
        // The data is not what would come here, and must not take a route that no data can.
        let impossible = &self.facts[site.plan].nodes[site.node].impossible;
        let is_impossible = |holds| impossible.contains(&Choice::Pass(holds));
        let mut later = (number + 1..node.kind.tests().len()).map(Some).chain([None]);
        if is_impossible(Some(number)) {
            return Some(false);
        }
        let decides = node.kind.takes_first_match() || node.kind.tests().len() == 1;
        (decides && later.all(is_impossible)).then_some(true)
    }

    /// Gives the outcome of a test, whose own is `value`.
    fn steer(
        &mut self,
        (site, node): (NodeRef, &NodePlan),
        (binding, expression): (&Binding, &Expression),
        value: Value,
    ) -> Value {
        for word in words(expression) {
            self.correlated |= *self.tested.entry(word.into()).or_insert(site) != site;
        }
        let number = node.kind.tests().iter().position(|test| std::ptr::eq(&test.binding, binding));
        let Some(forced) = number.and_then(|number| self.forced_outcome(site, node, number)) else {
            return value;
        };
        if forced != (value == true) {
            self.contradict();
            self.guarded.extend(words(expression).map(String::from));
        }
        forced.into()
    }

    /// Notes a loop that has had its passes. Gives the failure that ends the trial, if the loop
    /// could only have ended with one.
    fn leave_loop(&mut self, site: NodeRef, node: &NodePlan) -> Option<Failure> {
        node.kind.get::<Loop>().filter(|it| it.on_limit.as_str() == "fail")?;
        let failure = Failure::new("loop_limit", format!("it had not ended after {PASSES} passes"));
        let (field, failure) = ("config.while".into(), Some(failure));
        self.sightings.push(Sighting { site, field, grade: Grade::Unknown, failure });
        let impossible = &self.facts[site.plan].nodes[site.node].impossible;
        let always_holds = impossible.contains(&Choice::Pass(None));
        always_holds.then(|| Failure::new("stopped", "the dry run has left an endless loop"))
    }

    fn sight_failure(&mut self, site: NodeRef, field: &str, failure: &Failure) {
        let input = self.input_grade(site);
        if let Some(varied) = &mut self.varied {
            varied.failed(site, field, input, failure);
        }
        let (grade, failure) = (self.grade_of_failure(site, failure), Some(failure.clone()));
        self.sightings.push(Sighting { site, field: field.into(), grade, failure });
    }
}

impl Probe for Explorer {
    fn enter(&mut self, site: NodeRef, node: &NodePlan) -> Option<Value> {
        self.reached.insert(site);
        let (input, facts) = (self.input_grade(site), self.facts.clone());
        let facts = &facts[site.plan].nodes[site.node];
        let result = facts.result.filter(|_| !node.fields.disabled);
        let choice = self.choices.get(&site).copied();
        let own = match choice {
            Some(Choice::StandIn) => {
                result.filter(|_| facts.emits_schema).unwrap_or(Grade::Unknown)
            }
            Some(Choice::Port(port)) => grade(node.kind.port_schema(port).map(Schema::as_value)),
            // An error record is typed, but the node's other items may not be.
            Some(Choice::Fail) => {
                input.max(result.unwrap_or(input).clamp(Grade::Typed, Grade::Shaped))
            }
            // The reviewer's words are made up.
            _ if node.kind.can_be_rejected() => input.max(Grade::Typed),
            _ => result.unwrap_or(input),
        };
        self.lower(site, own);
        self.entries.extend(node.child.map(|child| (child, (input, Grade::Given))));
        let mut stand_in = (choice == Some(Choice::StandIn)).then(|| facts.stand_in.clone())?;
        if let Some(Varied { variation, .. }) = &self.varied
            && variation.source == Source::Node(site)
        {
            variation.apply(&mut stand_in);
        }
        Some(stand_in)
    }

    fn diverts(&mut self, site: NodeRef, node: &NodePlan) -> Option<(usize, Option<Value>)> {
        let Choice::Port(port) = *self.choices.get(&site)? else { return None };
        // What the node reads is not known.
        if let Some(varied) = &mut self.varied {
            varied.note_hidden_read();
        }
        self.contradict();
        Some((port, node.kind.port_schema(port).map(|schema| made_from(Some(schema.as_value())))))
    }

    fn begin(&mut self, site: NodeRef, node: &NodePlan, pass: usize) -> Option<Failure> {
        let overdue = node.info.role == Role::Repeat && pass >= PASSES;
        if overdue && let Some(failure) = self.leave_loop(site, node) {
            return Some(failure);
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
                self.contradict();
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
                self.note_read(site, expression);
                let result = binding.eval(evaluator);
                let value = self.judge((site, node), expression, result, evaluator.scope)?;
                if expression.expect.is_none_or(|it| it.types != ["boolean", "null"]) {
                    return Ok(value);
                }
                Ok(self.steer((site, node), (binding, expression), value))
            }
        }
    }

    fn excuses(&mut self, site: NodeRef, misfit: &Misfit<'_>) -> bool {
        self.judge_arguments(site, misfit)
    }

    fn failed(&mut self, site: NodeRef, node: &NodePlan, failure: &Failure) {
        // The failure of a sub-flow has been noted where it began.
        let is_echo = node.child.is_some() && self.sightings.iter().any(|it| it.field.is_empty());
        if !is_echo {
            self.sight_failure(site, "", failure);
        }
    }

    fn computed_undo(&mut self, site: NodeRef, call: Result<&Call, &Failure>) {
        match call {
            Ok(call) => _ = self.undo_calls.entry(site).or_insert_with(|| call.request.clone()),
            Err(failure) => self.sight_failure(site, "undo", failure),
        }
    }

    fn leave(&mut self, plan: usize, node: &NodePlan, filled_ports: &[usize]) {
        self.routes.extend(filled_ports.iter().map(|port| (plan, node.id.clone(), *port)));
        let within = self.grades.iter().filter(|(own, _)| Some(own.plan) == node.child);
        let within = node.child.and_then(|_| within.map(|(_, grade)| *grade).max());
        let Some(&at) = self.facts[plan].ids.get(&node.id) else { return };
        let site = NodeRef { plan, node: at };
        // That a node got no item is no more real than the data before it.
        let unreached = (!self.reached.contains(&site)).then(|| self.input_grade(site));
        if let Some(grade) = within.max(unreached) {
            self.lower(site, grade);
        }
    }
}
