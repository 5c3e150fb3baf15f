//! The warnings of a run.

use crate::plan::NodeRef;
use crate::report::Warning;
use flowgraph::node::Path;

#[derive(Default)]
pub(crate) struct Warnings {
    pub(crate) all: Vec<Warning>,
    given: foldhash::HashSet<(NodeRef, Path)>,
}

crate::saved!(struct Warnings { all, given });

impl Warnings {
    /// Adds a warning, unless the node has had one about this.
    pub(crate) fn once(&mut self, site: NodeRef, about: Path, warning: impl FnOnce() -> Warning) {
        if self.given.insert((site, about)) {
            self.all.push(warning());
        }
    }
}
