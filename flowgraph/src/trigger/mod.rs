//! What starts a flow, for a host that serves it, and for a plugin with a [`TriggerSource`] or a
//! [`Verifier`].
//!
//! ```
//! use flowgraph::{Graph, Timestamp};
//!
//! let graph: Graph = "nodes: [{id: daily, kind: trigger, config: {on: schedule, cron: 0 9 * * *}}]".parse()?;
//! let day = |text| Timestamp::parse(text).ok_or("not a time");
//! let (monday, tuesday) = (day("2027-01-04T00:00:00Z")?, day("2027-01-05T00:00:00Z")?);
//! let times: Vec<_> = graph.triggers().flat_map(|it| it.times(monday, tuesday, 10)).collect();
//! assert_eq!(times, [day("2027-01-04T09:00:00Z")?]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod auth;
mod control;
mod credentials;
mod cron;
mod incident;
mod registry;
mod source;
#[allow(missing_docs)]
mod times;
mod verifier;

pub use auth::Auth;
#[doc(hidden)]
pub use auth::AuthName;
pub use control::Control;
#[doc(hidden)]
pub use control::{ControlFields, Throttle};
pub use credentials::{is_credential_name, may_be_credential_name};
pub use incident::Incident;
pub use registry::{RegisterError, TriggerRegistry};
pub use source::{Accepted, Feed, Refused, SourceMessage, TriggerSource};
#[doc(hidden)]
pub use times::{Pattern, Zone};
pub use verifier::{Verifier, WebhookRequest};

use crate::binding::{Binding, Evaluator};
use crate::config::{Field, Reader, choice};
use crate::expr::{Name, Scope};
use crate::{Failure, Graph, Limits, Node, Object, Schema, Text, Value, Vocabulary, kinds, value};

/// The toolkit of the connections that hold a webhook's secret.
pub const WEBHOOK_TOOLKIT: &str = "webhook";

choice! {
    /// What starts a run.
    #[non_exhaustive]
    pub enum On {
        /// A person.
        Manual = "manual",
        /// An HTTP request.
        Webhook = "webhook",
        /// The clock.
        Schedule = "schedule",
        /// A named event of the host.
        Event = "event",
        /// A parent's `sub_workflow` node.
        Flow = "flow",
        /// Another run that fails, parks a failure or has a write whose outcome is unknown.
        Failure = "failure",
        /// A plugin's [`TriggerSource`].
        Source = "source",
    }
}

choice! {
    /// What a scheduled time does while the run of the last one has not ended.
    #[non_exhaustive]
    pub enum Overlap {
        /// Nothing.
        Skip = "skip",
        /// It starts when that run has ended.
        Queue = "queue",
        /// It starts beside it.
        Allow = "allow",
    }
}

choice! {
    /// What the scheduled times do that were not met.
    #[non_exhaustive]
    pub enum Missed {
        /// Nothing.
        Skip = "skip",
        /// The last of them starts a run.
        Once = "once",
        /// Each starts a run.
        All = "all",
    }
}

/// A trigger node, with its config read.
#[derive(Clone, Debug)]
pub struct Trigger {
    id: Text,
    config: kinds::Trigger,
}

impl Graph {
    /// The triggers in file order, less those that are disabled or have a fault.
    pub fn triggers(&self) -> impl Iterator<Item = Trigger> {
        self.triggers_with(&Vocabulary::default())
    }

    /// As [`Self::triggers`], on a host whose plugins give functions that a key may call.
    pub fn triggers_with<'a>(
        &'a self,
        vocabulary: &Vocabulary,
    ) -> impl Iterator<Item = Trigger> + use<'a> {
        let (vocabulary, settings) = (vocabulary.clone(), &self.as_object()["settings"]);
        self.nodes().filter_map(move |node| Trigger::read(node, &vocabulary, settings))
    }
}

impl Trigger {
    fn read(node: Node, vocabulary: &Vocabulary, settings: &Value) -> Option<Self> {
        if node.kind() != "trigger" || node.as_object()["disabled"] == true {
            return None;
        }
        let given = if node.config().is_null() { &Object::new().into() } else { node.config() };
        // A host reads a trigger for each delivery, and only a key can call a function.
        let has_key = !given["key"].is_null() || !given["control"]["key"].is_null();
        let mut reader =
            if has_key { Reader::of_flow(vocabulary, settings) } else { Reader::default() };
        let config = kinds::Trigger::read(given, &mut reader)?;
        reader.faults.is_empty().then(|| Self { id: node.id().into(), config })
    }

    /// The node's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What starts the run.
    pub fn on(&self) -> On {
        self.config.on
    }

    /// The JSON Schema that each starting item must fit.
    pub fn schema(&self) -> Option<&Schema> {
        self.config.schema.as_ref()
    }

    /// How the caller of a webhook proves itself.
    pub fn auth(&self) -> Auth {
        Auth::named(self.auth_name())
    }

    /// Its `auth` as it is written, which names a built-in verifier or a plugin's.
    pub fn auth_name(&self) -> &str {
        &self.config.auth.0
    }

    /// The name of its [`TriggerSource`].
    pub fn source(&self) -> Option<&str> {
        self.config.source.as_deref()
    }

    /// What its source is given; `{}` if it has no `options`.
    pub fn options(&self) -> Value {
        self.config.options.clone().unwrap_or_default().into()
    }

    /// The connection that has the secret of [`Self::auth`].
    pub fn connection(&self) -> Option<&str> {
        self.config.connection.as_deref()
    }

    /// The name of the event.
    pub fn event(&self) -> Option<&str> {
        self.config.event.as_deref()
    }

    /// The schedule's rule for overlap.
    pub fn overlap(&self) -> Overlap {
        self.config.overlap
    }

    /// The schedule's rule for times that were missed.
    pub fn missed(&self) -> Missed {
        self.config.missed
    }

    /// When the runs with one key may start.
    pub fn control(&self) -> Option<Control<'_>> {
        self.config.control.as_ref().map(Control)
    }

    /// Whether this, in a run of that flow, starts a run.
    pub fn is_told_of(&self, incident: Incident, flow: &str) -> bool {
        let kinds::Trigger { on, when, flows, .. } = &self.config;
        *on == On::Failure
            && when.as_ref().is_none_or(|when| when.contains(&incident))
            && flows.as_ref().is_none_or(|flows| flows.iter().any(|id| *id == flow))
    }

    /// What `key` gives for a delivery; null if there is no `key`.
    pub fn key(&self, item: &Value, request: &Value, limits: &Limits) -> Result<Value, Failure> {
        let delivery = Delivery { item, request };
        self.config.key.as_ref().map_or(Ok(Value::Null), |key| delivery.evaluate(key, limits))
    }
}

struct Delivery<'a> {
    item: &'a Value,
    request: &'a Value,
}

impl Delivery<'_> {
    fn evaluate(&self, key: &Binding, limits: &Limits) -> Result<Value, Failure> {
        key.eval(&mut Evaluator { scope: self, limits, on_value: &mut |_, _| {} })
    }
}

impl Scope for Delivery<'_> {
    fn item(&self) -> &Value {
        self.item
    }

    fn lookup(&self, name: &Name) -> Result<Value, Failure> {
        match name {
            Name::Item | Name::Trigger => Ok(self.item.clone()),
            Name::Run => Ok(value!({"request": self.request})),
            _ => Err(Failure::new(
                "expression",
                "a trigger's `key` can read only `item` and `run.request`",
            )),
        }
    }
}
