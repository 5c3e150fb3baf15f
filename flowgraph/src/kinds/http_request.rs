use crate::binding::{Binding, Body, Bound, Expect, Expected, Sent, Url};
use crate::capability::{Effect, HttpResponse, parse_retry_after};
use crate::config::{Reader, config};
use crate::node::{
    Call, CallKind, Change, Declared, Kind, Need, Reply, Semantics, Shapes, Step, Work, present,
};
use crate::shape::{Rest, Shape};
use crate::{Failure, Object, Text, Timestamp, Value, object};
use std::time::Duration;

/// A later `x-ratelimit-reset` is not in seconds, as some servers have it.
const LATEST_RESET: Duration = Duration::from_secs(24 * 3600);

config! {
    /// Sends an HTTP request and emits `{status, headers, body}`. A status that is not 2xx is the
    /// error `http_status`, retryable for 408, 429, 5xx and a 403 that is a rate limit.
    pub(super) struct SendHttp where check {
        /// GET and HEAD are reads.
        method: Bound<Method> = "GET",
        /// Template parts are percent-encoded; use `=` for a URL that comes whole from data.
        url: Sent<Url>,
        /// Parameters to add to the URL's query.
        query: Option<Sent<Object>>,
        /// The headers. An array gives one header for each element.
        headers: Option<Sent<Object>>,
        /// A string is sent as text and anything else as JSON, unless a `content-type` header
        /// asks for JSON or a form. Template parts are escaped for JSON, a form, XML or HTML.
        body: Option<Body>,
        /// The name of the connection whose credentials the host uses.
        connection: Option<Text>,
    }
}

#[derive(Clone, Debug)]
pub(super) struct Method(&'static str);

impl Method {
    fn reads(&self) -> bool {
        matches!(self.0, "GET" | "HEAD")
    }
}

impl Expected for Method {
    const EXPECT: &'static Expect =
        &Expect::new(&["string"], "GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS")
            .such_as("\"POST\"");

    fn convert(value: &Value) -> Option<Self> {
        let (written, known) =
            (value.as_str()?, ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]);
        known.into_iter().find(|method| method.eq_ignore_ascii_case(written)).map(Self)
    }
}

fn check(config: &Object, reader: &mut Reader) {
    reader.literal(config, "connection");
}

impl Declared for SendHttp {
    const NAME: &'static str = "http_request";
    const EMITS: &'static str = "`{status, headers, body}`";
    const EXAMPLE: &'static str =
        r#"{"method": "GET", "url": "https://shop.example/users/{{ item.name }}"}"#;
    const TARGET_KEYS: &'static [&'static str] = &["method", "url"];
}

impl Kind for SendHttp {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let method = self.method.get(work, 0)?;
        let url = self.url.get(work)?.0;
        let query = self.query.as_ref().map(|query| query.get(work)).transpose()?;
        let headers = self.headers.as_ref().map(|headers| headers.get(work)).transpose()?;
        let body = self.body.as_ref().map(|it| it.get(work, headers.as_ref())).transpose()?;
        let request = present(object! {
            "method" => method.0,
            "url" => url,
            "query" => query,
            "headers" => headers,
            "body" => body,
            "connection" => self.connection.as_ref(),
        });
        let overrides = request["headers"].members().any(|(name, _)| overrides_method(name))
            || request["query"].get("_method").is_some();
        let effect = if method.reads() && !overrides { Effect::Read } else { Effect::Write };
        Ok(Call::new(CallKind::Http, request, effect).into())
    }

    fn needs(&self) -> Vec<Need> {
        let method = self.method.binding.as_literal().and_then(Method::convert);
        let has = |part: &Option<Sent<Object>>, is_it: fn(&str) -> bool| match part
            .as_ref()
            .map(|it| &it.0.binding)
        {
            Some(Binding::Literal(all)) => all.members().any(|(name, _)| is_it(name)),
            Some(Binding::Object(all)) => all.iter().any(|(name, _)| is_it(name)),
            _ => false,
        };
        let overrides =
            has(&self.headers, overrides_method) || has(&self.query, |name| name == "_method");
        let writes = overrides || !method.is_some_and(|method| method.reads());
        vec![Need::Http { writes, connection: self.connection.clone() }]
    }

    fn shape(&self, _: &dyn Shapes, _: usize) -> Shape {
        let fields = [
            ("status", Shape::between(200, Some(299))),
            ("headers", Shape::of_type("object")),
            ("body", Shape::unknown()),
        ];
        Shape::object(fields, Rest::Closed)
    }
}

/// Some servers take a GET with such a header, or the parameter `_method`, for another method.
fn overrides_method(header: &str) -> bool {
    ["x-http-method-override", "x-http-method", "x-method-override"]
        .iter()
        .any(|it| header.trim().eq_ignore_ascii_case(it))
}

pub(crate) fn judge(result: Value, now: Timestamp, semantics: Semantics) -> Reply {
    let response = HttpResponse::from(result.as_object().cloned().unwrap_or_default());
    let status = response.status();
    if (200..300).contains(&status) {
        return Ok(result);
    }
    let mut retryable = matches!(status, 408 | 429 | 500..600);
    let mut delay = response.header("retry-after").and_then(|it| parse_retry_after(it, now));
    if matches!(status, 403 | 429) && semantics.has(Change::RateLimitsAreRetried) {
        let is_used_up = whole_number(&response, "x-ratelimit-remaining") == Some(0);
        retryable |= is_used_up || delay.is_some();
        delay = delay.or(until_reset(&response, now).filter(|_| is_used_up));
    }
    let failure = Failure::new("http_status", format!("the server answered with status {status}"));
    let failure = failure.with_details(result).retryable(retryable);
    Err(match delay {
        Some(delay) if retryable => failure.retry_after(delay),
        _ => failure,
    })
}

/// GitHub gives the end of a rate limit in seconds since 1970.
fn until_reset(response: &HttpResponse, now: Timestamp) -> Option<Duration> {
    let micros = whole_number(response, "x-ratelimit-reset")?.checked_mul(1_000_000)?;
    let reset = Timestamp::from_micros(micros.try_into().ok()?);
    Some(reset.since(now)).filter(|delay| *delay <= LATEST_RESET)
}

fn whole_number(response: &HttpResponse, header: &str) -> Option<u64> {
    let value = response.header(header)?;
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// Of a server's own errors, only 501 and 503 say that it did not begin on the request.
pub(crate) fn failed_midway(failure: &Failure) -> bool {
    matches!(failure.details()["status"].as_u64(), Some(500 | 502 | 504..600))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value;

    /// Whether it is retryable, and after how many seconds, when 1,000 have passed since 1970.
    fn verdict(status: u16, headers: Value) -> (bool, Option<u64>) {
        let response = value!({"status": status, "headers": headers});
        let now = Timestamp::from_micros(1_000_000_000);
        let failure = judge(response, now, Semantics::CURRENT).unwrap_err();
        (failure.is_retryable(), failure.retry_delay().map(|delay| delay.as_secs()))
    }

    #[test]
    fn a_403_is_retried_only_if_it_is_a_rate_limit() {
        let quota =
            |left, reset| value!({"x-ratelimit-remaining": left, "x-ratelimit-reset": reset});
        assert_eq!(verdict(403, value!({})), (false, None));
        assert_eq!(verdict(403, quota("12", "1060")), (false, None));
        assert_eq!(verdict(404, quota("0", "1060")), (false, None));
        assert_eq!(verdict(403, value!({"Retry-After": "5"})), (true, Some(5)));
        assert_eq!(verdict(403, quota("0", "1060")), (true, Some(60)));
        assert_eq!(verdict(429, quota("0", "1060")), (true, Some(60)));
        assert_eq!(verdict(403, quota("0", "1060000")), (true, None));
    }
}
