//! A fault in a plugin's kind fails only its node.

use crate::plan::NodePlan;
use flowgraph::Failure;
use flowgraph::node::Step;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Runs one step of a node's kind. This costs nothing unless that panics.
#[inline]
pub(super) fn guarded(
    node: &NodePlan,
    step: impl FnOnce() -> Result<Step, Failure>,
) -> Result<Step, Failure> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| Err(failure_of(node, panic)))
}

/// A panic's own text may hold anything, secrets too, so it is left to the panic hook.
#[cold]
fn failure_of(node: &NodePlan, panic: Box<dyn Any + Send>) -> Failure {
    if node.info.version.is_none() {
        resume_unwind(panic);
    }
    Failure::new("panic", format!("the kind `{}` panicked; see the host's log", node.info.name))
}

/// Only the machine emits on `error`.
#[inline]
pub(super) fn check_port(node: &NodePlan, port: usize) -> Result<(), Failure> {
    let is_own = port < node.ports.len() && Some(port) != node.error;
    if is_own { Ok(()) } else { Err(unknown_port(node, port)) }
}

#[cold]
fn unknown_port(node: &NodePlan, port: usize) -> Failure {
    let kind = node.info.name;
    let message =
        format!("the kind `{kind}` emitted on port {port}, which it lacks; mend the kind");
    Failure::new("unknown_port", message)
}
