#![expect(
    dead_code,
    reason = "`outputs` reads the port of a case from the config as it is written"
)]

use crate::binding::{Bound, Decision};
use crate::config::{Reader, choice, config};
use crate::graph::fields::{PortName, port_name};
use crate::node::{Declared, Kind, Ports, Shapes, Step, Work};
use crate::shape::Shape;
use crate::{Failure, Object, Value};
use std::collections::HashSet;

config! {
    /// Sends each item to the port of the case that it matches, or else to `default`.
    pub(super) struct Switch where check {
        /// The cases, in the order in which they are tried.
        cases: Vec<Case>,
        /// Whether an item goes to the first case that it matches, or to all.
        r#match: Match = "first",
    }
}

config! {
    /// One way out of a switch.
    pub(super) struct Case {
        /// The name of its output port.
        port: PortName,
        /// Whether the item matches. `<`, `<=`, `>` or `>=` with null fails the item.
        test: Decision,
    }
}

choice! {
    pub(super) enum Match {
        First = "first",
        All = "all",
    }
}

fn check(config: &Object, reader: &mut Reader) {
    let mut seen = HashSet::new();
    for (index, case) in config["cases"].elements().iter().enumerate() {
        let fault = match port_name(&case["port"]) {
            Some("default" | "error" | "") => "is a name that a case cannot have; choose another",
            Some(port) if !seen.insert(port) => "repeats an earlier case; join the tests with `or`",
            _ => continue,
        };
        reader.within("cases", |r| r.within(index, |r| r.reject("port", fault)));
    }
}

impl Declared for Switch {
    const NAME: &'static str = "switch";
    const EXAMPLE: &'static str = r#"{"cases": [{"port": "large", "test": "=item.total > 100"}]}"#;
    const OUTPUTS: &'static [&'static str] = &["default"];

    fn outputs(config: &Value) -> Option<Ports> {
        let port = |case: &Value| Some(port_name(&case["port"])?.to_owned().into());
        config["cases"].as_array()?.iter().map(port).chain([Some("default".into())]).collect()
    }
}

impl Kind for Switch {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let mut matched = false;
        for (port, case) in self.cases.iter().enumerate() {
            if (!matched || self.r#match == Match::All) && case.test.get(work, 0)? {
                matched = true;
                work.forward_all(port)?;
            }
        }
        if !matched {
            work.forward_all(self.cases.len())?;
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        let Some(case) = self.cases.get(port).or(self.cases.last()) else { return shapes.input() };
        shapes.tested(&case.test.binding, port < self.cases.len())
    }

    fn takes_first_match(&self) -> bool {
        self.r#match == Match::First
    }

    fn tests(&self) -> Vec<&Bound<bool>> {
        self.cases.iter().map(|case| &*case.test).collect()
    }
}
