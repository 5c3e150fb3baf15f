use crate::binding::{Binding, Bound, Expect, Expected};
use crate::config::config;
use crate::node::{Declared, Kind, MAIN, Step, Work};
use crate::{Failure, Object, Value, object};

config! {
    /// Answers the caller that waits for the run, and passes its items on. The first answer of a
    /// run counts.
    pub(super) struct Respond {
        /// The HTTP status.
        status: Bound<Status> = 200,
        /// The headers.
        headers: Option<Bound<Object>>,
        /// The body; the first item if absent.
        body: Option<Binding>,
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
        let headers = self.headers.as_ref().map(|headers| headers.get(work, 0)).transpose()?;
        let body = self.body.as_ref().map(|body| work.eval(0, body)).transpose()?;
        let (headers, body) =
            (headers.unwrap_or_default(), body.unwrap_or_else(|| work.item(0).clone()));
        work.forward_all(MAIN)?;
        work.respond(object! {"status" => status, "headers" => headers, "body" => body});
        Ok(Step::Done)
    }
}
