//! The settings of a runner.

use super::CodeRunner;
#[cfg(feature = "javascript")]
use super::javascript::JavaScript;
#[cfg(feature = "process")]
use super::process::Programs;
#[cfg(feature = "process")]
use flowgraph_connect_net::secrets::Secret;
#[cfg(feature = "process")]
use std::path::PathBuf;
use std::time::Duration;

/// Configures a [`CodeRunner`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CodeRunnerBuilder {
    pub(super) caps: Caps,
    #[cfg(feature = "javascript")]
    pub(super) javascript: JavaScript,
    #[cfg(feature = "process")]
    pub(super) programs: Programs,
}

/// The caps that all languages share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Caps {
    pub(super) timeout: Duration,
    pub(super) result_size: usize,
}

impl Default for Caps {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), result_size: 16 << 20 }
    }
}

impl CodeRunnerBuilder {
    /// The time for one call, from when its code starts. Default 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.caps.timeout = timeout;
        self
    }

    /// The most bytes that a result may have. Default 16 MiB.
    pub fn max_result_size(mut self, bytes: usize) -> Self {
        self.caps.result_size = bytes;
        self
    }

    /// Builds the runner. This starts nothing and needs no async runtime.
    pub fn build(self) -> CodeRunner {
        CodeRunner::from_settings(self)
    }
}

#[cfg(feature = "javascript")]
impl CodeRunnerBuilder {
    /// The most bytes that one JavaScript call may hold, with its input. Default 128 MiB, and at
    /// least 1 MiB.
    pub fn max_memory(mut self, bytes: usize) -> Self {
        self.javascript.memory = bytes.max(1 << 20);
        self
    }

    /// How many JavaScript calls run at once; the others wait. Default one for each core, and at
    /// least 1.
    pub fn max_concurrency(mut self, calls: usize) -> Self {
        self.javascript.concurrency = calls.max(1);
        self
    }
}

#[cfg(feature = "process")]
impl CodeRunnerBuilder {
    /// Turns on the language `python`, with an interpreter such as `python3`. It is not
    /// sandboxed: a flow can then do all that this process can.
    pub fn python(mut self, interpreter: impl Into<PathBuf>) -> Self {
        self.programs.python = Some(interpreter.into());
        self
    }

    /// Turns on the language `shell`, with an interpreter such as `sh`. It is not sandboxed: a
    /// flow can then do all that this process can.
    pub fn shell(mut self, interpreter: impl Into<PathBuf>) -> Self {
        self.programs.shell = Some(interpreter.into());
        self
    }

    /// Sets a variable for Python and shell code, which otherwise gets only `PATH`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.programs.environment.set(name.into(), value.into());
        self
    }

    /// As [`Self::env`], and scrubs the value from results, errors and progress.
    pub fn secret_env(mut self, name: impl Into<String>, value: impl Into<Secret>) -> Self {
        self.programs.environment.set_secret(name.into(), value.into());
        self
    }

    /// Where Python and shell code runs. Default: an empty directory that lasts for one call.
    pub fn current_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.programs.directory = Some(directory.into());
        self
    }
}
