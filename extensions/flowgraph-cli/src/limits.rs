//! The limits of this process, from `--set-limit`.

use flowgraph::{Limits, Object, Value};
use flowgraph_exec::Engine;
use std::sync::OnceLock;

static LIMITS: OnceLock<Limits> = OnceLock::new();

fn with(given: &[(String, u64)]) -> Option<Limits> {
    Value::from(given.iter().cloned().collect::<Object>()).to_serde().ok()
}

/// Reads `NAME=NUMBER`, and refuses a number that the limit cannot have.
pub(crate) fn parse(text: &str) -> Result<(String, u64), String> {
    let (name, number) = text.split_once('=').ok_or("it needs a `=`")?;
    let given = (name.to_owned(), number.parse().map_err(|_| "a limit is a whole number")?);
    let taken = with(std::slice::from_ref(&given)).ok_or("the number is too large")?;
    let taken = Value::from_serde(&taken).unwrap_or_default();
    match taken[name].as_u64() {
        Some(number) if number == given.1 => Ok(given),
        Some(number) => Err(format!("the nearest that `{name}` can be is {number}")),
        None => {
            let names: Vec<_> = taken.members().map(|(name, _)| name.as_str()).collect();
            Err(format!("the limits are {}", names.join(", ")))
        }
    }
}

/// Must come before the first use of [`get`].
pub(crate) fn set(given: &[(String, u64)]) {
    LIMITS.get_or_init(|| with(given).unwrap_or_default());
}

pub(crate) fn get() -> &'static Limits {
    LIMITS.get_or_init(Limits::default)
}

pub(crate) fn engine() -> Engine {
    Engine::new().with_limits(get().clone())
}

/// How often the command line has `--set-limit`.
pub(crate) fn times_given() -> usize {
    let options = std::env::args_os().take_while(|arg| arg != "--");
    options
        .filter(|arg| arg.to_str().and_then(|arg| arg.split('=').next()) == Some("--set-limit"))
        .count()
}
