//! JSON Pointers, as lists of steps.

use flowgraph::node::{Path, Segment};
use flowgraph::{Text, Value};

/// The steps of a pointer that is empty or starts with `/`.
pub(crate) fn parse(pointer: &Value) -> Vec<Text> {
    let steps = pointer.as_str().unwrap_or_default().split('/').skip(1);
    steps.map(|step| step.replace("~1", "/").replace("~0", "~").into()).collect()
}

pub(crate) fn print(steps: &[Text]) -> String {
    steps.iter().map(Segment::from).collect::<Path>().pointer()
}

pub(crate) fn steps(path: &Path) -> Vec<Text> {
    let text = |segment: &Segment| match segment {
        Segment::Key(key) => key.clone(),
        Segment::Index(index) => step(*index),
    };
    path.0.iter().map(text).collect()
}

pub(crate) fn step(index: usize) -> Text {
    index.to_string().into()
}

pub(crate) fn index(step: &str) -> Option<usize> {
    let plain = step == "0" || step.starts_with(|first| matches!(first, '1'..='9'));
    step.parse().ok().filter(|_| plain)
}

pub(crate) fn child<'a>(parent: &'a Value, step: &str) -> Option<&'a Value> {
    parent.get(step).or_else(|| parent.as_array()?.get(index(step)?))
}
