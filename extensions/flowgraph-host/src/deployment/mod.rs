//! A person's own deployment of a flow from a file.

mod deploy;
mod files;
mod options;

pub(crate) use deploy::Deployer;
pub use options::DeployOptions;
