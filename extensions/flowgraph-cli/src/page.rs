//! A run's history as one page that loads nothing and runs nothing.

use crate::output::seconds;
use flowgraph::Value;
use flowgraph_draw::{Drawing, State};
use flowgraph_exec::{History, NodeStatus, Step};
use std::fmt::Display;
use std::time::Duration;

/// The most steps, and bytes of one value, that a page shows.
const STEPS: usize = 2000;
const BYTES: usize = 20_000;

fn escaped(text: impl Display) -> String {
    let special = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    special.iter().fold(text.to_string(), |text, (raw, entity)| text.replace(*raw, entity))
}

fn block(title: impl Display, value: impl Into<Value>) -> String {
    let value = value.into();
    let (text, class) = (format!("{value:#}"), if value.is_null() { " class=null" } else { "" });
    let rest = if text.len() > BYTES { "\n… `flowgraph show --json` has it all" } else { "" };
    format!(
        "<h3>{}</h3><pre{class}>{}{rest}</pre>",
        escaped(title),
        escaped(&text[..text.floor_char_boundary(BYTES)])
    )
}

fn step(step: &Step, total: Duration) -> String {
    let (status, span) =
        (step.status().as_str(), step.ended().unwrap_or(total).saturating_sub(step.started()));
    let share = |part: Duration| 100.0 * part.as_secs_f64() / total.as_secs_f64().max(0.001);
    let mut data = block("Input", Value::from_iter(step.input()));
    data.extend(
        step.config()
            .iter()
            .map(|one| block(format_args!("{} for item {}", one.field(), one.item()), one.value())),
    );
    for call in step.attempts() {
        data += &block(
            format_args!("Attempt {} of {}, at {}", call.attempt(), call.key(), seconds(call.at())),
            call.request().clone(),
        );
        data.extend(call.result().map(|result| {
            result.map_or_else(
                |error| block("Error", error.to_value()),
                |value| block("Result", value),
            )
        }));
    }
    data.extend(step.error().map(|error| block("Failure", error.to_value())));
    data.extend(step.ports().iter().map(|(port, items)| block(format_args!("Port {port}"), items)));
    format!(
        "<details{open}><summary><span>{}</span><span class={status}>{status}</span><span class='track {status}'>\
         <span class=bar style='margin-left:{:.2}%;width:{:.2}%'></span></span><span>{}</span></summary>{data}</details>\n",
        escaped(step.place().address()),
        share(step.started()),
        share(span),
        seconds(span),
        open = if step.error().is_some() { " open" } else { "" },
    )
}

pub(crate) fn of(history: &History) -> String {
    let (outcome, steps) = (history.outcome(), history.steps());
    let picture =
        outcome.trace().nodes().iter().fold(Drawing::new(history.graph()), |drawing, node| {
            let state = match node.status() {
                NodeStatus::Completed => State::Completed,
                NodeStatus::Skipped => State::Skipped,
                NodeStatus::Failed => State::Failed,
                NodeStatus::Waiting => State::Waiting,
                _ => State::NotRun,
            };
            drawing.with_state(node.id(), state)
        });
    let mut notes: String = outcome
        .error()
        .iter()
        .map(|error| format!("<p class=failed>{}</p>", escaped(error)))
        .collect();
    notes.extend(outcome.waiting().iter().map(|open| {
        format!("<p class=waiting>{}: {}</p>", escaped(open.id()), escaped(open.message()))
    }));
    notes.extend(outcome.warnings().iter().map(|warning| {
        format!("<p>{}: {}</p>", escaped(warning.node()), escaped(warning.message()))
    }));
    let left_out = steps.len().saturating_sub(STEPS);
    notes
        .extend((left_out > 0).then(|| format!("<p>The first {left_out} steps are left out.</p>")));
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title><style>{css}</style>\n<h1>{title}</h1>\n\
         <p><b class={status}>{status}</b>, started {started}, {elapsed} long</p>{notes}\n\
         <main><section><h2>Graph</h2>{svg}</section>\n<section><h2>Timeline</h2>\n{timeline}{output}</section></main></html>",
        title = escaped(format_args!(
            "{}: {}",
            history.graph().name().unwrap_or("Run"),
            outcome.run_id()
        )),
        css = include_str!("page.css"),
        status = outcome.status(),
        started = history.started(),
        elapsed = seconds(outcome.elapsed()),
        svg = picture.to_svg(),
        timeline =
            steps[left_out..].iter().map(|one| step(one, outcome.elapsed())).collect::<String>(),
        output = block("Output", Value::from_iter(outcome.output())),
    )
}
