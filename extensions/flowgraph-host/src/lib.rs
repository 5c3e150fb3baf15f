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

#[path = "flows/editor.rs"]
mod author;
mod belt;
#[path = "flows/bundle.rs"]
mod bundle;
#[path = "runs/cancelling.rs"]
mod cancelling;
#[path = "flows/catalog.rs"]
mod catalog;
#[path = "runs/confirmation.rs"]
mod confirmation;
#[path = "flows/conversation.rs"]
mod conversation;
#[path = "deployment/deploy.rs"]
mod deployment;
#[path = "flows/editing.rs"]
mod drafts;
#[path = "base/entries.rs"]
mod entries;
#[path = "base/error.rs"]
mod error;
#[path = "flows/library.rs"]
mod flows;
#[path = "flows/import.rs"]
mod import;
#[path = "flows/live.rs"]
mod live;
#[path = "runs/messenger.rs"]
mod messenger;
#[path = "base/names.rs"]
mod names;
#[path = "runs/pending.rs"]
mod order;
#[path = "flows/managing.rs"]
mod person;
#[path = "flows/metadata.rs"]
mod policy;
#[path = "flows/promotion.rs"]
mod promotion;
#[path = "flows/proposals.rs"]
mod proposals;
#[path = "flows/recheck.rs"]
mod recheck;
#[path = "flows/review.rs"]
mod review;
#[path = "flows/revisions.rs"]
mod revisions;
#[path = "runs/in_flight.rs"]
mod running;
#[path = "flows/saving.rs"]
mod saving;
#[path = "flows/source.rs"]
mod source;
#[path = "runs/trials.rs"]
mod trials;
mod triggers;
#[path = "flows/validation.rs"]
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
