//! jq programs: results, limits, names and syntax errors.

mod generated;
mod limits;
mod names;
mod results;
mod syntax;

use flowgraph::node::{Name, Program, Scope};
use flowgraph::{Failure, Limits, Value, value};

/// Gives each name a value that tells which it is. The node `broken` fails.
struct Names(Value);

impl Scope for Names {
    fn item(&self) -> &Value {
        &self.0
    }

    fn lookup(&self, name: &Name) -> Result<Value, Failure> {
        Ok(match name {
            Name::NodeItem(id) if *id == "broken" => {
                return Err(Failure::new("ambiguous_item", "two"));
            }
            Name::NodeItem(id) => value!({"id": id}),
            Name::NodeItems(id) => value!([id]),
            other => format!("{other:?}").into(),
        })
    }
}

fn eval_with(source: &str, item: Value, limits: &Limits) -> Result<Value, Failure> {
    let program = Program::compile(source).unwrap_or_else(|error| panic!("{source}: {error:?}"));
    program.eval(&Names(item), limits)
}

fn eval(source: &str) -> Result<Value, Failure> {
    eval_with(source, Value::Null, &Limits::default())
}

/// Compares text, so that key order counts.
#[track_caller]
fn gives(source: &str, json: &str) {
    assert_eq!(eval(source).map(|value| value.to_string()).as_deref(), Ok(json), "{source}");
}

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}
