//! Everything outside the engine, as small traits that a host implements.
//!
//! The engine never sees a secret: a graph names a `connection`, and the capability resolves it.
//! A capability that panics fails only its node, with the code `panic`. A capability in an
//! `Arc` is one too, so that a host or a test can keep a handle on it.
//!
//! A plugin that only offers [`Tool`]s needs no other crate of flowgraph. The crate `flowgraph`
//! exports all this in its module `capability`, and adds `FlowResolver`, `Layer` and `SharedLimit`.
//!
//! ```
//! use flowgraph_capability::{CallContext, Failure, Model, ModelReply, ModelRequest, async_trait};
//!
//! struct Parrot;
//!
//! #[async_trait]
//! impl Model for Parrot {
//!     async fn complete(&self, request: ModelRequest, _: &CallContext) -> Result<ModelReply, Failure> {
//!         let last = request.messages().last();
//!         Ok(ModelReply::new(last.as_ref().map_or("", |message| message.text())))
//!     }
//! }
//! ```

mod approver;
mod artifact;
mod artifact_field;
mod clock;
mod code;
mod context;
mod failure;
mod http;
mod memory;
mod model;
pub mod names;
mod outage;
mod pending;
mod reasoning;
mod scope;
mod slot;
mod time;
mod tool;
mod toolbox;
mod typed_tool;
mod usage;

pub use approver::{Answer, Approver, Request, RequestKind};
pub use artifact::{Artifact, ArtifactRef, Artifacts, ByteStream};
pub use async_trait::async_trait;
pub use clock::Clock;
pub use code::{Code, CodeRequest};
pub use context::{CallContext, Canceller};
pub use failure::Failure;
pub use flowgraph_value::{Array, Number, Object, Text, Value, object, value};
pub use http::{Http, HttpRequest, HttpResponse, parse_retry_after};
pub use memory::{Claims, KeptKeys, Memory};
pub use model::{Message, Model, ModelReply, ModelRequest, Role};
pub use outage::Outage;
pub use pending::Pending;
pub use reasoning::{ReasoningSplitter, SplitText};
pub use scope::{InvalidScope, RunContext, Scope};
pub use slot::{Slot, SlotWait};
pub use time::Timestamp;
pub use tool::{Connection, Effect, ToolCall, ToolContract, Tools};
pub use toolbox::Toolbox;
pub use typed_tool::Tool;
pub use usage::Usage;
