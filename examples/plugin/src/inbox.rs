//! A trigger source, for which a folder is the queue.

use flowgraph::capability::async_trait;
use flowgraph::trigger::{Feed, Refused, SourceMessage, TriggerSource};
use flowgraph::{Failure, Limits, Value, read_document, value};
use futures::future::{Either, select};
use futures_timer::Delay;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

const PAUSE: Duration = Duration::from_millis(200);

/// Starts a run for each order that is moved into a folder as a `.json` file.
#[derive(Debug)]
pub struct Inbox {
    folder: PathBuf,
}

impl Inbox {
    /// The inbox in this folder. The host chooses it, so that a flow cannot read any other.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path()));
        let mut files = entries.collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
        files.sort();
        Ok(files)
    }
}

#[async_trait]
impl TriggerSource for Inbox {
    fn options_schema(&self) -> Value {
        value!({
            "description": "Takes the shop's orders. Each has an `id`, and those with one id start one run.",
            "type": "object",
            "additionalProperties": false,
        })
    }

    async fn run(&self, feed: Arc<dyn Feed>) -> Result<(), Failure> {
        if !feed.scope().is_default() {
            return Err(Failure::new(
                "not_allowed",
                "only the shop's own flows can read its inbox",
            ));
        }
        loop {
            for file in self.files().map_err(unusable)? {
                deliver(&file, &*feed).await?;
            }
            if let Either::Left(_) = select(feed.stopped(), Delay::new(PAUSE)).await {
                return Ok(());
            }
        }
    }
}

/// The file goes only once its run is stored. If the process dies between the two, the order is
/// delivered again, and its id keeps it from starting a second run.
async fn deliver(file: &Path, feed: &dyn Feed) -> Result<(), Failure> {
    let set_aside = || fs::rename(file, file.with_added_extension("unfit")).map_err(unusable);
    let bytes = fs::read(file).map_err(unusable)?;
    let Ok(order) = read_document(&bytes, &Limits::default()) else { return set_aside() };
    let Some(id) = order["id"].as_text() else { return set_aside() };
    match feed.deliver(SourceMessage::new(id, &order)).await {
        Ok(_) => fs::remove_file(file).map_err(unusable),
        Err(Refused::Unfit(_)) => set_aside(),
        Err(stopped) => Err(stopped.into()),
    }
}

fn unusable(error: io::Error) -> Failure {
    Failure::new("inbox_failed", format!("the inbox's folder cannot be used: {error}"))
}
