//! A kind that the rules have never heard of gets the findings of a built-in one.

use flowgraph::kind::{Kinds, PluginKind};
use flowgraph::node::{Bound, Declared, Kind, Pure, Step, Work, config};
use flowgraph::{Failure, Graph};
use flowgraph_validate::Validator;

config! {
    /// Sends each item to `pass` or `fail`.
    struct Check {
        /// Whether the item passes.
        test: Bound<bool>,
    }
}

impl Declared for Check {
    const NAME: &'static str = "check";
    const EXAMPLE: &'static str = r#"{"test": true}"#;
    const OUTPUTS: &'static [&'static str] = &["pass", "fail"];
}

impl Pure for Check {
    const VERSION: u32 = 1;
}

impl Kind for Check {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let port = if self.test.get(work, 0)? { 0 } else { 1 };
        work.forward_all(port)?;
        Ok(Step::Done)
    }
}

const FLOW: &str = r#"
nodes:
  - {id: start, kind: trigger}
  - {id: order, kind: transform, config: {value: {total: 1}}}
  - {id: big, kind: KIND, config: {test: "=item.total > 100"}}
  - {id: first, kind: transform, config: {value: "=item.totl"}}
  - {id: second, kind: transform, config: {value: "=item.ttal"}}
  - {id: gated, kind: transform}
  - {id: lost, kind: transform}
edges:
  - {from: start, to: order}
  - {from: order, to: big}
  - {from: big, from_port: pass, to: first}
  - {from: big, from_port: fail, to: second}
  - {from: order, to: gated}
  - {from: big, from_port: pass, to: gated, to_port: after}
  - {from: big, to: lost}
"#;

fn validator() -> Validator {
    Validator::new().with_kinds(Kinds::builtin().with(PluginKind::of::<Check>()).unwrap())
}

fn codes(validator: &Validator, kind: &str) -> Vec<String> {
    let graph: Graph = FLOW.replace("KIND", kind).parse().unwrap();
    let report = validator.validate(&graph);
    report.diagnostics().iter().map(|finding| finding.code().to_owned()).collect()
}

#[test]
fn the_rules_follow_both_branches_of_an_added_kind() {
    let expected =
        ["unknown_property", "unknown_property", "after_does_not_filter", "unknown_port"];
    assert_eq!(codes(&validator(), "check"), expected);
}

#[test]
fn only_the_validator_that_was_given_a_kind_knows_it() {
    assert_eq!(codes(&Validator::new(), "check")[0], "unknown_kind");
    let graph: Graph = FLOW.replace("KIND", "chekc").parse().unwrap();
    let report = validator().validate(&graph);
    assert_eq!(report.diagnostics()[0].help(), Some("did you mean `check`?"));
}

#[test]
fn two_kinds_cannot_have_one_name() {
    let error = Kinds::builtin()
        .with(PluginKind::of::<Check>())
        .unwrap()
        .with(PluginKind::of::<Check>())
        .unwrap_err();
    assert!(error.to_string().contains("`check` already"), "{error}");
}
