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

// The layers, lowest first. Each imports only those before it.

// Errors, names, who acts, and the service's own records in the store.
mod base;

// Saved flows and drafts: `Library` reads and checks them, and `Editor` changes them.
mod flows;

// Starting, confirming, driving and cancelling runs: `Runner`, which holds a `Library`.
mod runs;

// Webhooks, schedules, events and timers: `Dispatcher`, which holds a `Runner`.
mod triggers;

// Saving and enabling flows from files: `Deployer`.
mod deployment;

// `Flows`, `Author` and `Person`, whose methods hand over to the layers before.
mod service;

pub mod requests;

// The service as tools for an agent.
mod belt;

pub use base::{FlowsError, Level, Store};
pub use belt::{Belt, BeltTool, BuildOptions, Built};
pub use deployment::DeployOptions;
pub use flows::{
    CatalogHit, Conversation, ConversationKind, DraftReview, EditOptions, Edited, NewFindings,
    PromoteOptions, Proposal, RebaseOptions, Rebased, SaveOptions, Saved, Source, SubFlowReview,
    Validation,
};
pub use runs::{
    Activity, Durations, FlowActivity, Handled, HeldSchedule, Launched, Messenger, OpenRequest,
    Post, RunAction, StartOptions,
};
pub use service::{Author, Completed, Flows, Person};
pub use triggers::{Delivered, Delivery, Emitted, EventOptions, SourceStatus};
