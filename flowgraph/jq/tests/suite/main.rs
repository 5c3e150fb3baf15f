//! jq programs: results, limits, names and syntax errors.
#![cfg(test)]

mod comparisons;
mod dates;
mod earlier;
mod generated;
mod limits;
mod long_numbers;
mod names;
mod real_jq;
mod results;
mod shapes;
mod soundness;
mod syntax;
mod words;

use flowgraph_jq::{Bounds, EvalError, Name, Program};
use flowgraph_value::{Value, value};

/// Gives each name a value that tells which it is. The node `broken` has no item.
fn lookup(name: &Name) -> Option<Value> {
    match name {
        Name::NodeItem(id) if *id == "broken" => None,
        Name::NodeItem(id) => Some(value!({"id": id})),
        Name::NodeItems(id) => Some(value!([id])),
        other => Some(format!("{other:?}").into()),
    }
}

fn eval_with(source: &str, item: Value, bounds: &Bounds) -> Result<Value, EvalError> {
    let program = Program::compile(source).unwrap_or_else(|error| panic!("{source}: {error:?}"));
    program.eval(&item, &lookup, bounds)
}

fn eval(source: &str) -> Result<Value, EvalError> {
    eval_with(source, Value::Null, &Bounds::default())
}

/// Compares text, so that key order counts.
#[track_caller]
fn gives(source: &str, json: &str) {
    assert_eq!(eval(source).map(|value| value.to_string()).as_deref(), Ok(json), "{source}");
}

#[track_caller]
fn fails(source: &str, cause: &str) {
    let failure = eval(source).expect_err(source).to_string();
    assert!(failure.contains(cause), "{source}: {failure}");
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}
