//! Hands a call to its language.

use super::CodeRunnerBuilder;
use super::fault::Fault;
#[cfg(feature = "javascript")]
use super::javascript::{Parser, Pool};
use crate::digits::Digits;
use flowgraph::capability::{CallContext, Code, CodeRequest, async_trait};
use flowgraph::{Failure, Value};
#[cfg(feature = "process")]
use flowgraph_connect_net::slots;
use futures::future::{Either, select};
use std::pin::pin;

/// Runs `code` nodes: JavaScript in a sandbox, and Python and shell where the host turns them on.
/// Clones share the bound on concurrent calls.
#[derive(Clone, Debug, Default)]
pub struct CodeRunner {
    settings: CodeRunnerBuilder,
    #[cfg(feature = "javascript")]
    pool: Pool,
    #[cfg(feature = "javascript")]
    parser: Parser,
}

impl CodeRunner {
    /// A runner with the default caps, and without Python and shell.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts from the default settings.
    pub fn builder() -> CodeRunnerBuilder {
        CodeRunnerBuilder::default()
    }

    pub(super) fn from_settings(settings: CodeRunnerBuilder) -> Self {
        Self {
            settings,
            #[cfg(feature = "javascript")]
            pool: Pool::default(),
            #[cfg(feature = "javascript")]
            parser: Parser::default(),
        }
    }

    async fn dispatch(
        &self,
        request: CodeRequest,
        context: &CallContext,
    ) -> Result<Value, Failure> {
        let settings = &self.settings;
        #[cfg(feature = "javascript")]
        if request.language() == "javascript" {
            let result = self.pool.run(settings.javascript, settings.caps, request, context).await;
            return result.map_err(|fault| fault.into_failure(false, context));
        }
        #[cfg(feature = "process")]
        if let Some(program) = settings.programs.find(request.language()) {
            let _slot = slots::hold(context, || self.slot(&request)).await;
            return settings.programs.run(program, settings.caps, &request, context).await;
        }
        Err(Fault::Language(request.language().into()).into_failure(false, context))
    }
}

#[async_trait]
impl Code for CodeRunner {
    fn supports(&self, language: &str) -> bool {
        #[cfg(feature = "process")]
        if self.settings.programs.find(language).is_some() {
            return true;
        }
        cfg!(feature = "javascript") && language == "javascript"
    }

    #[cfg(feature = "javascript")]
    fn check_syntax(&self, language: &str, source: &str) -> Result<(), Failure> {
        if language == "javascript" { self.parser.check(source) } else { Ok(()) }
    }

    #[cfg(feature = "process")]
    fn slot(&self, request: &CodeRequest) -> Option<flowgraph::capability::SlotWait> {
        self.settings.programs.find(request.language()).map(|_| slots::program())
    }

    async fn run(&self, request: CodeRequest, context: &CallContext) -> Result<Value, Failure> {
        let has_effects = request.language() != "javascript";
        let digits = Digits::of(&request);
        match select(pin!(context.cancelled()), pin!(self.dispatch(request, context))).await {
            Either::Left(_) => Err(Fault::Cancelled.into_failure(has_effects, context)),
            Either::Right((result, _)) => match digits {
                Some(digits) => Ok(digits.restore(&result?)),
                None => result,
            },
        }
    }
}
