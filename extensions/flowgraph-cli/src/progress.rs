//! A line on the terminal for each thing that happens in a run.

use crate::output::note;
use flowgraph::Text;
use flowgraph_exec::{Event, Events};
use futures::StreamExt;
use std::collections::HashMap;

/// Passes of a loop after this many are shown only by their calls and failures.
const SHOWN_PASSES: usize = 20;

pub(crate) fn items(count: usize) -> String {
    if count == 1 { "1 item".into() } else { format!("{count} items") }
}

pub(crate) async fn show(mut events: Events) {
    // By call: its node, and the line that a model has begun. Whole lines keep agents apart.
    let mut begun = HashMap::<Text, (Text, String)>::new();
    let said = |node: &Text, line: &str| note(format_args!("  {node} | {line}"));
    while let Some(event) = events.next().await {
        match event {
            Event::NodeFinished { place, failed: None, .. } | Event::NodeSkipped { place, .. }
                if place.passes().iter().any(|pass| *pass >= SHOWN_PASSES) => {}
            Event::NodeFinished { place, ports, failed, .. } => {
                let count = |(port, items): (_, &flowgraph::Value)| {
                    format!("{port}: {}", items.elements().len())
                };
                let counts: Vec<_> = ports.iter().map(count).collect();
                let counts = counts.join(", ");
                let address = place.address();
                match failed {
                    None => note(format_args!("  done     {address}  {counts}")),
                    Some(failed) => note(format_args!(
                        "  failed   {address}  {} for {}; {counts}",
                        failed.first().code(),
                        items(failed.count())
                    )),
                }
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
            Event::Text { node, key, text, .. } => {
                let (node, line) = begun.entry(key).or_insert((node, String::new()));
                line.push_str(&text);
                if let Some(end) = text.rfind('\n').map(|at| line.len() - text.len() + at) {
                    line.drain(..=end).as_str().lines().for_each(|whole| said(node, whole));
                }
            }
            Event::CallFinished { key, .. } => {
                let rest = begun.remove(&key).filter(|(_, line)| !line.is_empty());
                rest.iter().for_each(|(node, line)| said(node, line));
            }
            _ => {}
        }
    }
}
