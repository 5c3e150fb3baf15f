//! Saved flows and drafts. A [`Library`] reads and checks them, and an [`Editor`] changes them.

// Each module uses only those of the groups before its own.
mod library;
mod metadata;
mod relevance;

mod identity;

mod bundle;
mod catalog;
mod conversation;
mod draft_records;
mod editor;
mod revisions;

mod live;
mod proposals;
mod source;

mod validation;

mod editing;
mod recheck;
mod review;

#[cfg(feature = "import")]
mod import;
mod rebasing;
mod saving;

mod managing;
mod promotion;

pub(crate) use bundle::{Bundle, named_flows};
pub use catalog::CatalogHit;
pub use conversation::{Conversation, ConversationKind};
pub use editing::{EditOptions, Edited};
pub(crate) use editor::Editor;
pub(crate) use library::Library;
pub(crate) use metadata::FlowMetadata;
pub use promotion::PromoteOptions;
pub use proposals::Proposal;
pub use rebasing::{RebaseOptions, Rebased};
pub use recheck::NewFindings;
pub use review::{DraftReview, SubFlowReview};
pub use saving::{SaveOptions, Saved};
pub use source::Source;
pub use validation::Validation;
