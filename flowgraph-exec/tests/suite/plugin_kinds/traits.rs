//! A kind that implements the traits of the built-in ones, and breaks their rules.

use super::{engine_of, findings, ports};
use crate::support::{graph, run};
use flowgraph::kind::PluginKind;
use flowgraph::node::{Declared, Kind, MAIN, Need, Pure, Shape, Shapes, Step, Work, config};
use flowgraph::{Failure, Text, value};
use flowgraph_exec::{Engine, RunOptions};

config! {
    /// Does what its item says, or else passes it on.
    pub(super) struct Rogue {
        /// Which of its facts panics.
        panics: Option<Text>,
    }
}

impl Declared for Rogue {
    const NAME: &'static str = "rogue";
    const EXAMPLE: &'static str = "{}";
}

impl Pure for Rogue {
    const VERSION: u32 = 1;
}

impl Kind for Rogue {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        work.forward_all(MAIN)?;
        match work.item(0).as_str() {
            Some("port") => work.forward_all(1)?,
            Some("far port") => work.emit(9, 1.into())?,
            Some("index") => _ = work.item(99),
            Some("twice") => work.forward_all(MAIN)?,
            Some("shape") => work.emit(MAIN, 1.into())?,
            _ => {}
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        assert_ne!(self.panics.as_deref(), Some("shape"));
        shapes.input()
    }

    fn needs(&self) -> Vec<Need> {
        assert_ne!(self.panics.as_deref(), Some("needs"));
        Vec::new()
    }
}

#[test]
fn a_panic_or_a_port_that_it_lacks_fails_only_that_item_and_drops_what_it_emitted() {
    let engine = engine_of([PluginKind::of::<Rogue>()]);
    let flow = graph("{id: it, kind: rogue, on_error: route}", "start it");
    let outcome =
        run(&engine, &flow, RunOptions::new().items(["port", "far port", "index", "fine"]));
    let ports = ports(&outcome, "it");
    let codes: Vec<_> =
        ports["error"].elements().iter().map(|it| it["error"]["code"].clone()).collect();
    assert_eq!(codes, ["unknown_port", "unknown_port", "panic"]);
    assert_eq!(ports["main"], value!(["fine"]));
}

#[test]
fn a_fact_that_panics_does_not_take_the_validator_down() {
    let engine = engine_of([PluginKind::of::<Rogue>()]);
    let with =
        |fact| graph(&format!("{{id: it, kind: rogue, config: {{panics: {fact}}}}}"), "start it");
    assert!(findings(&engine, &with("needs"))[0].contains("`config` makes its kind panic"));
    assert!(findings(&engine, &with("shape")).is_empty());
}

#[test]
fn it_declares_everything_in_the_traits() {
    let error = Engine::new().with_kind(PluginKind::of::<Rogue>().whole_list()).unwrap_err();
    assert!(error.to_string().contains("declare everything there"), "{error}");
}
