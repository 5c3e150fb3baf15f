//! A line on the terminal for each thing that happens in a run.

use crate::output::note;
use flowgraph_exec::{Event, Events};
use futures::StreamExt;

/// Passes of a loop after this many are shown only by their calls and failures.
const SHOWN_PASSES: usize = 20;

pub(crate) async fn show(mut events: Events) {
    while let Some(event) = events.next().await {
        match event {
            Event::NodeFinished { place, .. } | Event::NodeSkipped { place, .. }
                if place.passes().iter().any(|pass| *pass >= SHOWN_PASSES) => {}
            Event::NodeFinished { place, ports, .. } => {
                let count = |(port, items): (_, &flowgraph::Value)| {
                    format!("{port}: {}", items.elements().len())
                };
                let counts: Vec<_> = ports.iter().map(count).collect();
                note(format_args!("  done     {}  {}", place.address(), counts.join(", ")));
            }
            Event::NodeSkipped { place, .. } => {
                note(format_args!("  skipped  {}", place.address()))
            }
            Event::NodeFailed { place, failure, .. } => {
                note(format_args!("  failed   {}  {}", place.address(), failure.code()));
            }
            Event::CallStarted(call) => {
                let again = if call.attempt() > 1 {
                    format!(", attempt {}", call.attempt())
                } else {
                    String::new()
                };
                note(format_args!("  calling  {}  {}{again}", call.node(), call.kind().as_str()));
            }
            _ => {}
        }
    }
}
