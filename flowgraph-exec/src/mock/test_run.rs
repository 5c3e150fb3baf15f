use super::Mocks;
use crate::{Engine, Flow, Run, RunOptions, StartError};

const REAL_READS: usize = 100;

impl Engine {
    /// Starts a run whose first 100 reads are real, and whose other calls are mocked and never
    /// sent. Waits take no time, every request is agreed to, and nothing is stored. Its outcome has
    /// a trace. If the engine has mocks, they stand in for the reads too.
    pub fn test_run(&self, flow: &Flow, options: RunOptions) -> Result<Run, StartError> {
        let real = || Mocks { real_reads: Some(REAL_READS), ..Mocks::new() };
        let own = self.capabilities.mocks.clone().unwrap_or_else(real);
        let mocks = Mocks { agreeable: true, real_tools: Default::default(), ..own };
        self.clone().detached().with_mocks(mocks).run(flow, options.trace(true))
    }
}
