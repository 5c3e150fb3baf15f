use crate::{CallContext, Connection, Failure, SlotWait, Timestamp};
use flowgraph_value::{Object, Text, Value, object, record};
use std::sync::Arc;
use std::time::Duration;

/// Sends the requests of `http_request` nodes.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Http: Send + Sync {
    /// Gives the response whatever its status; the engine turns one that is not 2xx into an error.
    async fn send(
        &self,
        request: HttpRequest,
        context: &CallContext,
    ) -> Result<HttpResponse, Failure>;

    /// What the request must wait for before it is sent, if anything.
    fn slot(&self, _request: &HttpRequest) -> Option<SlotWait> {
        None
    }

    /// The connections that are set up, for a report of which ones a flow lacks.
    fn connections(&self) -> Vec<Connection> {
        Vec::new()
    }

    /// A client that reaches only the hosts that this one's connections and settings name, and the
    /// `origins`, such as `https://shop.example`. That must hold for each redirect too, and no other
    /// name may be looked up. With the default, `None`, an agent's test run sends no request.
    fn named_hosts_only(&self, _origins: &[Text]) -> Option<Arc<dyn Http>> {
        None
    }
}

record! {
    /// An HTTP request: `{method, url, query, headers, body, connection}`.
    HttpRequest
}

impl HttpRequest {
    /// A request with no query, headers or body.
    pub fn new(method: impl Into<Text>, url: impl Into<Text>) -> Self {
        Self(object! {"method" => method.into(), "url" => url.into()})
    }

    /// Sets `query`, `headers`, `body` or `connection`.
    #[must_use]
    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        Self(self.0.with(key, value))
    }

    /// The method, in capitals.
    pub fn method(&self) -> &str {
        self.0["method"].as_str().unwrap_or("GET")
    }

    /// The URL, without [`Self::query`].
    pub fn url(&self) -> &str {
        self.0["url"].as_str().unwrap_or_default()
    }

    /// Parameters to add to the URL's query, not yet encoded.
    pub fn query(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.0["query"].members()
    }

    /// The headers. An array stands for one header for each element.
    pub fn headers(&self) -> impl Iterator<Item = (&Text, &Value)> {
        self.0["headers"].members()
    }

    /// The body, not yet encoded. `flowgraph::wire::encode_body` does that.
    pub fn body(&self) -> Option<&Value> {
        self.0.get("body").filter(|body| !body.is_null())
    }

    /// The name of the connection whose credentials the request needs.
    pub fn connection(&self) -> Option<&str> {
        self.0["connection"].as_str()
    }
}

record! {
    /// An HTTP response: `{status, headers, body}`.
    HttpResponse
}

impl HttpResponse {
    /// A response. Header names are in lower case, and one that came several times has an array.
    /// The body is parsed JSON, or text.
    pub fn new(status: u16, headers: Object, body: impl Into<Value>) -> Self {
        Self(object! {"status" => status, "headers" => headers, "body" => body.into()})
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.0["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default()
    }

    /// A header's value, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&Value> {
        let named = |(key, _): &(&Text, &Value)| key.eq_ignore_ascii_case(name);
        self.0["headers"].members().find(named).map(|(_, value)| value)
    }

    /// The body.
    pub fn body(&self) -> &Value {
        &self.0["body"]
    }
}

/// The pause that a `Retry-After` header asks for. The header holds seconds, or a date that is
/// counted from `now`. A date in the past gives zero.
// Journals replay this for `http_request` nodes, so its results must not change.
pub fn parse_retry_after(header: &Value, now: Timestamp) -> Option<Duration> {
    let seconds = header.as_f64().or_else(|| header.as_str()?.trim().parse().ok());
    if let Some(seconds) = seconds {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = Timestamp::parse_http_date(header.as_str()?)?;
    Some(date.since(now))
}
