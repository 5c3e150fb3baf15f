use crate::binding::{Body, Bound, Expect, Expected, Sent};
use crate::config::config;
use crate::node::{Change, Declared, Kind, MAIN, Step, Work};
use crate::wire::{content_type, encode_body, header_lines};
use crate::{Failure, Object, Value, object};

config! {
    /// Answers the caller that waits for the run, and passes its items on. The first answer of a
    /// run counts.
    pub(super) struct Respond {
        /// The HTTP status.
        status: Bound<Status> = 200,
        /// The headers. An array gives one header for each element.
        headers: Option<Sent<Object>>,
        /// The body; the first item if absent. It is escaped and sent like that of `http_request`.
        body: Option<Body>,
    }
}

#[derive(Clone, Debug)]
pub(super) struct Status(u64);

impl Expected for Status {
    const EXPECT: &'static Expect =
        &Expect::new(&["number"], "a status from 200 to 599").such_as("200");

    fn convert(value: &Value) -> Option<Self> {
        value.as_u64().filter(|status| (200..600).contains(status)).map(Self)
    }
}

impl Declared for Respond {
    const NAME: &'static str = "respond";
    const EXAMPLE: &'static str = r#"{"status": 201, "body": {"name": "=item.name"}}"#;
    const WHOLE_LIST: bool = true;

    fn acts_outside(_: &Value) -> bool {
        true
    }
}

impl Kind for Respond {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let status = self.status.get(work, 0)?.0;
        let headers = self.headers.as_ref().map(|headers| headers.get(work)).transpose()?;
        let headers = headers.unwrap_or_default();
        let body = match &self.body {
            Some(body) => body.get(work, Some(&headers))?,
            None => work.item(0).clone(),
        };
        if work.has(Change::EscapedBodies) {
            refuse_unsendable(&headers, &body)?;
        }
        work.forward_all(MAIN)?;
        work.respond(object! {"status" => status, "headers" => headers, "body" => body});
        Ok(Step::Done)
    }
}

/// The server sends the answer later, when it can no longer fail the node.
fn refuse_unsendable(headers: &Object, body: &Value) -> Result<(), Failure> {
    header_lines(headers.iter()).try_for_each(|line| line.map(drop))?;
    if let Some(content_type) = content_type(headers.iter()) {
        encode_body(body, Some(content_type))?;
    }
    Ok(())
}
