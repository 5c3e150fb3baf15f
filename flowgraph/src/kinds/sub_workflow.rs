use super::one_of;
use crate::binding::Bound;
use crate::config::{Reader, config};
use crate::node::{
    Action, Declared, Kind, MAIN, Need, Reply, ResultSource, Shapes, Step, Work, only,
};
use crate::shape::Shape;
use crate::{Failure, Object, Text, Value};

config! {
    /// Runs another flow on each item, or with `execution: once` on all, and emits its output. The
    /// child's failure is this node's error.
    pub(super) struct SubWorkflow where check {
        /// The id of a stored flow.
        flow: Option<Text>,
        /// A flow written in place. It has its own node names.
        graph: Option<Object>,
        /// Values for the child's declared inputs.
        inputs: Option<Bound<Object>>,
    }
}

fn check(config: &Object, reader: &mut Reader) {
    one_of(config, reader, &["flow", "graph"]);
    reader.literal(config, "flow");
}

impl Declared for SubWorkflow {
    const NAME: &'static str = "sub_workflow";
    const EMITS: &'static str = "the child's output";
    const EXAMPLE: &'static str = r#"{"graph": {"nodes": [{"id": "start", "kind": "trigger"}]}}"#;
    const TARGET_KEYS: &'static [&'static str] = &["flow"];
}

impl Kind for SubWorkflow {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let inputs = self.inputs.as_ref().map(|inputs| inputs.get(work, 0)).transpose()?;
        Ok(Action::Flow { items: work.items(), inputs: inputs.unwrap_or_default() }.into())
    }

    fn resume(&self, work: &mut dyn Work, _: Value, replies: Vec<Reply>) -> Result<Step, Failure> {
        only(replies)?.elements().iter().try_for_each(|item| work.emit(MAIN, item.clone()))?;
        Ok(Step::Done)
    }

    fn needs(&self) -> Vec<Need> {
        let inline = self.graph.clone().map(|graph| Need::Inline(graph.into()));
        Vec::from_iter(inline.or_else(|| self.flow.clone().map(Need::Flow)))
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        let given = self.inputs.as_ref().map(|inputs| shapes.of(&inputs.binding));
        shapes.result_for(given.unwrap_or_else(|| Shape::constant(&Object::new().into())))
    }

    fn result_source(&self) -> ResultSource<'_> {
        ResultSource::SubFlow
    }
}
