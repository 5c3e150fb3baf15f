use std::time::Duration;

/// Reads a span such as `250ms`, `90s`, `1h30m` or `2d`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let span: jiff::Span = text.parse().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}
