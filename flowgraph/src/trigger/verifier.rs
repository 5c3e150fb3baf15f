//! Checks of who has called a webhook.

use crate::Timestamp;

/// Checks the requests to each webhook that names it in `auth`.
#[auto_impl::auto_impl(Arc)]
pub trait Verifier: Send + Sync {
    /// The headers that carry the proof. No run gets them.
    fn credential_headers(&self) -> &[&str];

    /// Whether the sender has proved that it knows the secret, which is never blank. Compare in
    /// constant time. A panic refuses the request.
    fn verify(&self, request: &WebhookRequest<'_>, secret: &str) -> bool;
}

/// A request to a webhook, as it arrived.
#[derive(Clone, Copy)]
pub struct WebhookRequest<'a> {
    headers: &'a [(String, String)],
    body: &'a [u8],
    now: Timestamp,
}

impl<'a> WebhookRequest<'a> {
    /// A request that is checked at the time `now`.
    pub fn new(headers: &'a [(String, String)], body: &'a [u8], now: Timestamp) -> Self {
        Self { headers, body, now }
    }

    /// The first value of a header. The case of the name does not count.
    pub fn header(&self, name: &str) -> Option<&'a str> {
        self.headers().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Each header's name and value, in their order of arrival.
    pub fn headers(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The very bytes of the body.
    pub fn body(&self) -> &'a [u8] {
        self.body
    }

    /// The time on the host's clock, against which a signed time is checked.
    pub fn now(&self) -> Timestamp {
        self.now
    }
}

impl std::fmt::Debug for WebhookRequest<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WebhookRequest").field("bytes", &self.body.len()).finish_non_exhaustive()
    }
}
