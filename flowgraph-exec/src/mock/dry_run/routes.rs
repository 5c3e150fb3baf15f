//! Finds the outcomes of tests that no data can have: by the schemas, by the cases before them, and
//! by the tests that an item has passed on its way.
//!
//! It searches for values that give an outcome. What it does not understand, or has no time for,
//! counts as possible.

use super::comparison::{Comparison, Operand, candidates};
use super::explorer::Choice;
use super::facts::{LOOK_BACK, PlanFacts, only_tests};
use super::schemas::{Declared, declared_at};
use flowgraph::node::{
    Binding, Bound, Decision, Evaluator, Execution, Expression, Field, MAIN, Name, Reader, Role,
};
use flowgraph::{Limits, Sample, Text, Value};
use flowgraph_machine::plan::{Compiled, NodePlan, NodeRef, Plan};
use flowgraph_validate::Validator;
use std::collections::{HashMap, HashSet};

/// Evaluations, for a whole dry run and for one outcome.
pub(super) const BUDGET: usize = 50_000;
const BUDGET_OF_OUTCOME: usize = 2000;
/// The search recurses once for each test and operand.
const MOST_TESTS: usize = 64;
const MOST_OPERANDS: usize = 16;

/// Two tests that have the same variable read the same value.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Variable {
    /// Keys of the item, with its [origin](PlanFacts::origin).
    OfItem((usize, Option<usize>), Vec<Text>),
    Named(Name, Vec<Text>),
    /// The outcome of a test that is no [`Comparison`], by its source and its item's origin.
    Outcome(Text, (usize, Option<usize>)),
    /// That of a test which no other repeats, by its node and number.
    Lone(usize, usize),
}

struct Test {
    /// Its item is the array of the values of its variables.
    binding: Binding,
    /// Each with the constants that it is compared with.
    variables: Vec<(Variable, Vec<Value>)>,
}

/// A test with the outcome that it must have.
type Demand<'a> = (&'a Test, bool);

/// Each such outcome, with its node.
pub(super) fn impossible(
    plan: &Plan,
    facts: &PlanFacts,
    budget: &mut usize,
) -> Vec<(usize, Choice)> {
    let tests: Vec<_> = (0..plan.nodes.len()).map(|node| tests_of(plan, facts, node)).collect();
    let mut found = Vec::new();
    for (node, own) in tests.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
        let passed = passed_before(plan, facts, &tests, node);
        for holds in (0..own.len()).map(Some).chain([None]) {
            let mut demands = demands_of(&plan.nodes[node], own, holds);
            let deciding = if holds.is_some() { 1 } else { demands.len() };
            let others = demands.split_off(deciding).into_iter().chain(passed.iter().copied());
            let bears = |(other, _): &Demand<'_>| demands.iter().any(|it| it.0.shares_with(other));
            let bearing: Vec<_> = others.filter(bears).collect();
            demands.extend(bearing);
            if !can_be_met(&demands, facts, budget) {
                found.push((node, Choice::Pass(holds)));
            }
        }
    }
    found
}

/// The outcomes that the validator's shapes rule out. They follow values through other nodes too.
pub(super) fn impossible_by_shapes(
    flow: &Compiled,
    validator: &Validator,
) -> Vec<(NodeRef, Choice)> {
    let mut found = Vec::new();
    if flow.plans.iter().flat_map(|plan| &plan.nodes).all(|node| node.kind.tests().is_empty()) {
        return found;
    }
    let mut due = vec![(0, validator.inspect(&flow.plans[0].graph))];
    let mut visited = HashSet::from([0]);
    while let Some((plan, inspection)) = due.pop() {
        for (at, node) in flow.plans[plan].nodes.iter().enumerate() {
            let child = node.child.filter(|child| visited.insert(*child));
            due.extend(child.and_then(|child| Some((child, inspection.sub_flow(&node.id)?))));
            for (number, test) in node.kind.tests().into_iter().enumerate() {
                let Binding::Expression(test) = &test.binding else { continue };
                for (outcome, holds) in [(true, Some(number)), (false, None)] {
                    if !inspection.test_can_give(&node.id, &test.path, outcome) {
                        found.push((NodeRef { plan, node: at }, Choice::Pass(holds)));
                    }
                }
            }
        }
    }
    found
}

/// For the test with the number `holds` to send an item on, or for none to. That one comes first.
fn demands_of<'a>(node: &NodePlan, tests: &'a [Test], holds: Option<usize>) -> Vec<Demand<'a>> {
    let failing = match holds {
        Some(_) if !node.kind.takes_first_match() => &[],
        Some(number) => &tests[..number],
        None => tests,
    };
    let holding = holds.map(|number| (&tests[number], true));
    holding.into_iter().chain(failing.iter().map(|test| (test, false))).collect()
}

/// The outcomes that each item of a node has had.
fn passed_before<'a>(
    plan: &Plan,
    facts: &PlanFacts,
    tests: &'a [Vec<Test>],
    node: usize,
) -> Vec<Demand<'a>> {
    let mut passed = Vec::new();
    let feeders = std::iter::successors(facts.feeder(node), |(source, _)| facts.feeder(*source));
    for (source, port) in feeders.take(LOOK_BACK) {
        let (node, own) = (&plan.nodes[source], &tests[source]);
        if node.kind.runs_on_empty() || node.fields.execution == Execution::Once {
            break;
        } else if only_tests(node, port) {
            passed.extend(demands_of(node, own, (port < own.len()).then_some(port)));
        }
    }
    passed
}

fn tests_of(plan: &Plan, facts: &PlanFacts, node: usize) -> Vec<Test> {
    let own = &plan.nodes[node];
    let tests = own.kind.tests();
    if tests.is_empty() || tests.len() > MOST_TESTS || own.info.version.is_some() {
        return Vec::new();
    }
    // Later passes of a loop get other items than its first.
    let origin = if own.info.role == Role::Plain { facts.origin(plan, node) } else { (node, None) };
    let of_test = |(number, test): (usize, &Bound<bool>)| match &test.binding {
        Binding::Expression(expression) => Test::comparing(expression, origin)
            .or_else(|| Test::opaque(outcome_of(expression, origin, node, number))),
        literal => Some(Test { binding: literal.clone(), variables: Vec::new() }),
    };
    tests.into_iter().enumerate().map(of_test).collect::<Option<_>>().unwrap_or_default()
}

fn outcome_of(
    test: &Expression,
    origin: (usize, Option<usize>),
    node: usize,
    number: usize,
) -> Variable {
    let stays =
        |name: &Name| matches!(name, Name::Item | Name::Inputs | Name::Trigger | Name::NodeItem(_));
    if test.references().all(|(_, reference)| stays(&reference.name)) {
        return Variable::Outcome(test.source.clone(), origin);
    }
    Variable::Lone(node, number)
}

impl Test {
    fn comparing(expression: &Expression, origin: (usize, Option<usize>)) -> Option<Self> {
        let Comparison { program, operands } = Comparison::of(expression)?;
        let (program, reader) = (&program.into(), &mut Reader::default());
        let binding = match expression.expect?.picks_branch {
            true => Decision::read(program, reader)?.binding.clone(),
            false => Bound::<bool>::read(program, reader)?.binding,
        };
        let variable = |Operand { name, keys, constants }| match name {
            Name::Item => (Variable::OfItem(origin, keys), constants),
            name => (Variable::Named(name, keys), constants),
        };
        let variables: Vec<_> = operands.into_iter().map(variable).collect();
        (variables.len() <= MOST_OPERANDS).then_some(Self { binding, variables })
    }

    fn opaque(outcome: Variable) -> Option<Self> {
        let binding = Binding::read(&"=item[0]".into(), &mut Reader::default())?;
        Some(Self { binding, variables: vec![(outcome, Vec::new())] })
    }

    fn shares_with(&self, other: &Self) -> bool {
        self.variables.iter().any(|own| other.variables.iter().any(|it| it.0 == own.0))
    }

    /// `None` if it fails.
    fn outcome(&self, values: &HashMap<&Variable, Value>) -> Option<bool> {
        let values = self.variables.iter().filter_map(|(variable, _)| values.get(variable));
        let (scope, limits) = (&Sample::new(values.collect::<Value>()), &Limits::default());
        let value = self.binding.eval(&mut Evaluator { scope, limits, on_value: &mut |_, _| {} });
        value.ok().and_then(|value| value.as_bool().or(value.is_null().then_some(false)))
    }
}

impl Variable {
    fn candidates(&self, constants: &[Value], facts: &PlanFacts) -> Vec<Value> {
        let declared =
            |node: Option<usize>, keys: &[Text]| declared_at(facts.schema_of(node?)?, keys);
        // A name gives null where its node was skipped.
        let or_null = |it| Declared { may_be_null: true, ..it };
        let declared = match self {
            Self::Outcome(..) | Self::Lone(..) => return vec![true.into(), false.into()],
            Self::OfItem((maker, Some(MAIN)), keys) => declared(Some(*maker), keys),
            Self::Named(Name::Trigger, keys) => declared(facts.trigger, keys).map(or_null),
            Self::Named(Name::NodeItem(id), keys) => {
                declared(facts.ids.get(id).copied(), keys).map(or_null)
            }
            _ => None,
        };
        candidates(constants, declared)
    }
}

fn can_be_met(demands: &[Demand<'_>], facts: &PlanFacts, budget: &mut usize) -> bool {
    if *budget == 0 || demands.len() > MOST_TESTS {
        return true;
    }
    let mut constants = HashMap::<_, Vec<_>>::new();
    for (variable, own) in demands.iter().flat_map(|(test, _)| &test.variables) {
        constants.entry(variable).or_default().extend(own.iter().cloned());
    }
    let candidates = constants.into_iter().map(|(it, all)| (it, it.candidates(&all, facts)));
    let allowance = BUDGET_OF_OUTCOME.min(*budget);
    let mut search =
        Search { candidates: candidates.collect(), values: HashMap::new(), budget: allowance };
    let is_met = search.meets(demands);
    *budget -= allowance - search.budget;
    is_met
}

struct Search<'a> {
    candidates: HashMap<&'a Variable, Vec<Value>>,
    values: HashMap<&'a Variable, Value>,
    budget: usize,
}

impl<'a> Search<'a> {
    /// Whether the variables that have no value yet can get ones that meet the demands.
    fn meets(&mut self, demands: &[Demand<'a>]) -> bool {
        let Some(((test, wanted), others)) = demands.split_first() else { return true };
        if self.budget == 0 {
            return true;
        }
        let test: &'a Test = test;
        let mut variables = test.variables.iter().map(|(variable, _)| variable);
        let Some(free) = variables.find(|it| !self.values.contains_key(it)) else {
            self.budget -= 1;
            return test.outcome(&self.values) == Some(*wanted) && self.meets(others);
        };
        for value in self.candidates.get(free).cloned().unwrap_or_default() {
            self.values.insert(free, value);
            if self.meets(demands) {
                return true;
            }
        }
        self.values.remove(free);
        false
    }
}
