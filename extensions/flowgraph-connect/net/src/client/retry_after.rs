//! The pause that a server asks for.

use std::time::{Duration, UNIX_EPOCH};

/// Reads `Retry-After`, which holds seconds or a date, or else the finer `Retry-After-Ms` of some
/// providers of models. `header` gives a header of the response by its name in lower case.
///
/// A date counts from the response's own `Date`, since the server's clock may differ from ours.
pub fn retry_after<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Option<Duration> {
    if let Some(thousandfold) = header("retry-after-ms").and_then(seconds) {
        return Some(thousandfold / 1000);
    }
    let written = header("retry-after")?;
    if let Some(delay) = seconds(written) {
        return Some(delay);
    }
    let now = header("date").and_then(date).or_else(|| UNIX_EPOCH.elapsed().ok())?;
    Some(date(written)?.saturating_sub(now))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// The time since 1970 of an HTTP date.
fn date(text: &str) -> Option<Duration> {
    let second = jiff::fmt::rfc2822::parse(text).ok()?.timestamp().as_second();
    second.try_into().ok().map(Duration::from_secs)
}
