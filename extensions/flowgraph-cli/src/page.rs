//! A run's history as one page that loads nothing and runs nothing.

use crate::output::seconds;
use crate::progress::items;
use flowgraph::Value;
use flowgraph::capability::Answer;
use flowgraph_draw::{Drawing, State};
use flowgraph_exec::{History, NodeStatus, RequestRecord, Step};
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
    if let Some(error) = step.error() {
        let title = match step.failed_items() {
            0 | 1 => "Failure".into(),
            count => format!("First failure, of {}", items(count)),
        };
        data += &block(title, error.to_value());
    }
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

/// What became of a request and when, such as `approved at 2.000s`.
pub(crate) fn fate(record: &RequestRecord) -> String {
    let verdict = match record.answer().map(Answer::as_object) {
        Some(answer) if answer["approve"] == true => "approved",
        Some(answer) if answer["approve"] == false => "rejected",
        Some(answer) if answer["retry"] == true => "retried",
        Some(answer) if answer["retry"] == false => "given up",
        Some(_) if record.answer().is_some_and(Answer::is_completion) => "completed",
        _ => record.status().as_str(),
    };
    match record.closed() {
        _ if record.is_reused() => format!("{verdict} as in the run that this is a fork of"),
        Some(time) => format!("{verdict} at {}", seconds(time)),
        None if record.answer().is_some() => format!("{verdict}, and the run has yet to go on"),
        None => format!("{verdict} since {}", seconds(record.asked())),
    }
}

/// The edit or the value in a request's answer, with a label for it.
pub(crate) fn given(record: &RequestRecord) -> Option<(&'static str, &Value)> {
    let answer = record.answer()?.as_object();
    if let Some(value) = answer.get("value") {
        return Some(("answer", value));
    }
    let edit = &answer["subject"];
    (!edit.is_null() && edit != record.request().subject()).then_some(("edited to", edit))
}

fn request(record: &RequestRecord) -> String {
    let request = record.request();
    let mut html = format!(
        "<article><p><code>{}</code> {}: {}</p><p><b class={}>{}</b>",
        escaped(request.id()),
        request.kind().as_str(),
        escaped(request.message()),
        record.status().as_str(),
        fate(record),
    );
    if let Some(by) = record.by() {
        html += &format!(", by <b>{}</b>", escaped(by));
    }
    html += "</p>";
    if let Some(comment) = record.comment() {
        html += &format!("<blockquote>{}</blockquote>", escaped(comment));
    }
    if !request.subject().is_null() {
        html += &block("about", request.subject());
    }
    if let Some((label, value)) = given(record) {
        html += &block(label, value);
    }
    html + "</article>\n"
}

fn requests(history: &History) -> String {
    if history.requests().is_empty() {
        return String::new();
    }
    let entries: String = history.requests().iter().map(request).collect();
    format!("<h2>Requests</h2>\n{entries}")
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
        let colon = if warning.node().is_empty() { "" } else { ": " };
        format!("<p>{}{colon}{}</p>", escaped(warning.node()), escaped(warning.message()))
    }));
    let left_out = steps.len().saturating_sub(STEPS);
    notes
        .extend((left_out > 0).then(|| format!("<p>The first {left_out} steps are left out.</p>")));
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title><style>{css}</style>\n<h1>{title}</h1>\n\
         <p><b class={status}>{status}</b>, started {started}, {elapsed} long</p>{notes}\n\
         <main><section><h2>Graph</h2>{svg}</section>\n<section>{requests}<h2>Timeline</h2>\n{timeline}{output}</section></main></html>",
        title = escaped(format_args!(
            "{}: {}",
            history.graph().name().unwrap_or("Run"),
            outcome.run_id()
        )),
        css = include_str!("page.css"),
        status = outcome.status(),
        started = history.started(),
        elapsed = seconds(outcome.elapsed()),
        requests = requests(history),
        svg = picture.to_svg(),
        timeline =
            steps[left_out..].iter().map(|one| step(one, outcome.elapsed())).collect::<String>(),
        output = block("Output", Value::from_iter(outcome.output())),
    )
}
