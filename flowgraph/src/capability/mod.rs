//! Everything outside the engine, as small traits that a host implements.
//!
//! The engine never sees a secret: a graph names a `connection`, and the capability resolves it.
//! A capability that panics fails only its node, with the code `panic`.
//!
//! ```
//! use flowgraph::Failure;
//! use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, async_trait};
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

mod layer;
mod resolver;
mod shared_limit;

pub use crate::node::CallKind;
pub use flowgraph_capability::{
    Answer, Approver, Artifact, ArtifactRef, Artifacts, ByteStream, CallContext, Canceller, Claims,
    Clock, Code, CodeRequest, Connection, Effect, Http, HttpRequest, HttpResponse, KeptKeys,
    Memory, Message, Model, ModelReply, ModelRequest, Outage, Request, RequestKind, Role,
    RunContext, ToolCall, ToolContract, Tools, Usage, async_trait, parse_retry_after,
};
pub use flowgraph_capability::{
    Pending, ReasoningSplitter, Slot, SlotWait, SplitText, Tool, Toolbox,
};
pub use layer::{Layer, Next, OutgoingCall};
pub use resolver::FlowResolver;
pub use shared_limit::{CallField, SharedLimit};
