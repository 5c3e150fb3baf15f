//! What every host would otherwise write: the [`Flows`] service, which is the one write path to
//! flows, drafts and runs, and the [`Belt`] of tools with which an agent uses it.
//!
//! An agent can build, test and repair flows. Only a [`Person`] changes what is live.
//!
//! ```
//! use flowgraph::value;
//! use flowgraph_exec::Engine;
//! use flowgraph_host::{Belt, Flows, Level};
//! use flowgraph_store::MemoryStore;
//!
//! # futures::executor::block_on(async {
//! let flows = Flows::new(Engine::new(), MemoryStore::new());
//! let belt = Belt::new(&flows, "builder", Level::Write);
//!
//! let graph = value!({"nodes": [{"id": "start", "kind": "trigger"}]});
//! let made = belt.call("create_flow", value!({"name": "Hello", "graph": graph}), None).await?;
//! assert_eq!(made["enabled"], false);
//!
//! let id = made["flow_id"].as_str().ok_or("no id")?;
//! assert!(flows.person("ada").enable(id, 1).await?.enabled);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```

mod author;
mod belt;
mod bundle;
mod cancelling;
mod catalog;
mod confirmation;
mod conversation;
mod deployment;
mod drafts;
mod entries;
mod error;
mod flows;
mod import;
mod live;
mod messenger;
mod names;
mod order;
mod person;
mod policy;
mod promotion;
mod proposals;
mod recheck;
mod review;
mod revisions;
mod running;
mod saving;
mod source;
mod trials;
mod triggers;
mod validation;

pub use author::Author;
pub use belt::{Belt, BeltTool, BuildOptions, Built, Level};
pub use catalog::CatalogHit;
pub use confirmation::OpenRequest;
pub use conversation::{Conversation, ConversationKind};
pub use deployment::DeployOptions;
pub use drafts::{EditOptions, Edited};
pub use error::FlowsError;
pub use flows::{Flows, Store};
pub use messenger::{Messenger, Post};
pub use order::StartOptions;
pub use person::Person;
pub use promotion::PromoteOptions;
pub use proposals::Proposal;
pub use recheck::NewFindings;
pub use review::{DraftReview, SubFlowReview};
pub use running::{Activity, Launched};
pub use saving::{SaveOptions, Saved};
pub use source::Source;
pub use triggers::{Delivered, Delivery, Emitted, EventOptions};
pub use validation::Validation;
