//! The item of a trigger with `on: failure`.

use crate::config::choice;
use crate::{Schema, Value, value};
use std::sync::LazyLock;

choice! {
    /// What has gone wrong in a run.
    #[non_exhaustive]
    pub enum Incident {
        /// It has ended with an error.
        Failed = "failed",
        /// A node with `on_error: park` has failed, and waits for a person.
        Parked = "parked",
        /// A write may or may not have taken effect, and waits for a person.
        OutcomeUnknown = "outcome_unknown",
        /// It is due to go on, and a server cannot resume it.
        Stuck = "stuck",
    }
}

impl Incident {
    const ALL: [Self; 4] = [Self::Failed, Self::Parked, Self::OutcomeUnknown, Self::Stuck];

    /// An item such as a run gets for this.
    pub(crate) fn sample(self) -> Value {
        let timeout = value!({"code": "timeout", "message": "the call took more than 30s"});
        let doubt = "a call of `save` may or may not have taken effect";
        let (error, request) = match self {
            Self::Failed => (timeout, None),
            Self::Parked => (timeout, Some("save~retry1")),
            Self::OutcomeUnknown => {
                (value!({"code": "outcome_unknown", "message": doubt}), Some("save~unknown1"))
            }
            Self::Stuck => {
                (value!({"code": "missing_capability", "message": "`save` needs a model"}), None)
            }
        };
        value!({
            "type": self.as_str(), "run_id": "sample-run", "flow": "sample-flow", "flow_version": 1,
            "node": "save", "error": error, "request_id": request, "at": "2000-01-01T00:00:00Z",
        })
    }

    /// The schema of the items of all incidents, with this one's as its example.
    pub(crate) fn schema(self) -> Option<&'static Schema> {
        static SCHEMAS: LazyLock<[Option<Schema>; 4]> =
            LazyLock::new(|| Incident::ALL.map(|it| Schema::new(it.schema_source()).ok()));
        SCHEMAS.get(self as usize)?.as_ref()
    }

    fn schema_source(self) -> Value {
        let object = |properties: Value| value!({"type": "object", "properties": properties, "additionalProperties": false});
        let text = value!({"type": "string"});
        let item = object(value!({
            "type": {"enum": Vec::from(Self::ALL.map(Self::as_str))},
            "run_id": text, "flow": text, "flow_version": {"type": ["integer", "null"]},
            "node": text, "error": object(value!({"code": text, "message": text})),
            "request_id": {"type": ["string", "null"]}, "at": text,
        }));
        let mut schema: crate::Object = item.members().collect();
        schema.insert("examples", vec![self.sample()]);
        schema.into()
    }
}
