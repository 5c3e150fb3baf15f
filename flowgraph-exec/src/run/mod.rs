//! A run as its host holds it. It is driven [here](local), or [followed](follower) while another
//! system drives it.

mod approver;
mod events;
mod follower;
mod future;
mod handle;
mod local;
mod observer;

pub use events::Events;
pub(crate) use follower::Follower;
pub use future::Run;
pub use handle::RunHandle;
pub(crate) use local::{Committer, Commons, Driver, RunKey, StartMarks, StoreLink};
