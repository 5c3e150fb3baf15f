//! The parameters that the [belt](crate::Belt) and an HTTP API both take, with what they mean.
//! Each type is read with serde, and its JSON Schema is the one that a model is shown.

use crate::base::FlowsError;
use crate::flows::{CatalogHit, RebaseOptions};
#[cfg(feature = "import")]
use crate::flows::{EditOptions, Edited};
use crate::runs::StartOptions;
#[cfg(feature = "import")]
use crate::service::Author;
use crate::service::Flows;
use flowgraph::messages::listing;
use flowgraph::{Object, ParameterError, Text, Timestamp, Value, value};
use flowgraph_exec::RunError;
#[cfg(feature = "import")]
use flowgraph_import::{ImportOptions, Imported};
use flowgraph_ops::Side;
use flowgraph_store::{RunFilter, RunStatus, RunSummary};
use schemars::JsonSchema;
use serde::Deserialize;

/// A JSON object, for schemas.
pub type AnyObject = std::collections::BTreeMap<String, Value>;

/// Which runs to list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ListRuns {
    /// Only those of this saved flow.
    flow_id: Option<String>,
    /// Only those with this status.
    #[schemars(with = "Option<String>", extend("enum" = [
        "running", "waiting", "completed", "failed", "rejected", "cancelled", null
    ]))]
    status: Option<RunStatus>,
    /// Only those of this version of their flow.
    flow_version: Option<u64>,
    /// Only those that have failed with this code.
    error_code: Option<String>,
    /// Only those that started at this RFC 3339 time or later, or within a span such as `2h`.
    since: Option<String>,
    /// Only those that started before this time.
    before: Option<String>,
    /// At most so many; 20 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// For the next page: the last id of this one.
    after: Option<String>,
}

impl ListRuns {
    /// One page of runs, newest first.
    pub async fn list(
        self,
        flows: &Flows,
        default_limit: usize,
    ) -> Result<Vec<RunSummary>, FlowsError> {
        flows.runs(&self.filter(flows, default_limit).await?).await
    }

    /// The filter that these parameters stand for.
    pub async fn filter(
        self,
        flows: &Flows,
        default_limit: usize,
    ) -> Result<RunFilter, FlowsError> {
        let mut filter = RunFilter::new().with_limit(self.limit.unwrap_or(default_limit));
        filter.flow = self.flow_id.map(Text::from);
        filter.status = self.status;
        filter.flow_version = self.flow_version;
        filter.error_code = self.error_code.map(Text::from);
        filter.since = self.since.map(|text| time("since", &text, flows.now())).transpose()?;
        filter.before = self.before.map(|text| time("before", &text, flows.now())).transpose()?;
        if let Some(run) = self.after {
            filter = filter.with_after(&flows.run_summary(&run).await?);
        }
        Ok(filter)
    }
}

/// `{code, node, message}`, as a listing of runs shows an error: with the beginning of its message.
pub fn listed_error(error: &RunError) -> Value {
    const LONGEST: usize = 300;
    let message = match error.message().char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &error.message()[..end]),
        None => error.message().into(),
    };
    value!({"code": error.code(), "node": error.node(), "message": message})
}

/// Reads an RFC 3339 time, or a span such as `2h` as the time so long before `now`.
pub fn time_or_age(text: &str, now: Timestamp) -> Option<Timestamp> {
    Timestamp::parse(text).or_else(|| flowgraph::parse_duration(text).map(|age| now.before(age)))
}

fn time(parameter: &str, text: &str, now: Timestamp) -> Result<Timestamp, FlowsError> {
    let rule = "must be a time such as `2027-01-31T09:00:00Z`, or `2h`";
    time_or_age(text, now).ok_or_else(|| ParameterError::invalid(parameter, rule).into())
}

/// Which tools to find.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SearchCatalog {
    /// A few words, such as `send mail`. With none, all tools are listed.
    query: Option<String>,
    /// Only the tools of this toolkit.
    toolkit: Option<String>,
    /// At most so many; 10 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

impl SearchCatalog {
    /// Refuses a `toolkit` that the catalog lacks, and says which it has.
    pub fn check(&self, flows: &Flows) -> Result<(), FlowsError> {
        let Some(wanted) = &self.toolkit else { return Ok(()) };
        let all = flows.library().toolkits();
        if all.iter().any(|toolkit| toolkit.eq_ignore_ascii_case(wanted)) {
            return Ok(());
        }
        let rule = format!("must be one of the catalog's toolkits, which are: {}", listing(&all));
        Err(ParameterError::invalid("toolkit", rule).into())
    }

    /// The best matches, and how many more there are.
    pub fn search(self, flows: &Flows, default_limit: usize) -> (Vec<CatalogHit>, usize) {
        let mut hits = flows.search_catalog(&self.query.unwrap_or_default(), usize::MAX);
        if let Some(wanted) = &self.toolkit {
            hits.retain(|hit| {
                hit.contract.toolkit().is_some_and(|it| it.eq_ignore_ascii_case(wanted))
            });
        }
        let limit = self.limit.unwrap_or(default_limit);
        let more = hits.len().saturating_sub(limit);
        hits.truncate(limit);
        (hits, more)
    }
}

/// How to settle the conflicts of a draft with its flow.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Rebase {
    /// For each conflict, in their order: `ours` keeps the draft's edit, and `theirs` the flow's.
    #[schemars(with = "Option<Vec<String>>", extend("items" = {"type": "string", "enum": ["ours", "theirs"]}))]
    choices: Option<Vec<Side>>,
    /// The `version` of the flow that came with those conflicts. `choices` needs it.
    flow_version: Option<u64>,
    /// The `draft_version` that came with them. `choices` needs it too.
    draft_version: Option<u64>,
}

impl TryFrom<Rebase> for RebaseOptions {
    type Error = FlowsError;

    fn try_from(request: Rebase) -> Result<Self, FlowsError> {
        let Rebase { choices, flow_version, draft_version } = request;
        let choices = choices.unwrap_or_default();
        for (name, version) in [("flow_version", flow_version), ("draft_version", draft_version)] {
            if version.is_none() && !choices.is_empty() {
                return Err(ParameterError::invalid(name, "is required with `choices`").into());
            }
        }
        let options = draft_version.into_iter().fold(Self::new(), Self::draft_version);
        Ok(match flow_version {
            Some(version) => options.choices(version, choices),
            None => options,
        })
    }
}

/// A file to make a draft of.
#[cfg(feature = "import")]
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Import {
    /// The flow's name.
    name: Option<String>,
    /// The exported file, as JSON or YAML.
    text: String,
    /// Which flow of a file that has several, from 0.
    index: Option<usize>,
}

#[cfg(feature = "import")]
impl Import {
    /// Makes the draft, as [`Author::import`] does.
    pub async fn import(self, author: &Author) -> Result<(Edited, Imported), FlowsError> {
        let mut options = EditOptions::new();
        if let Some(name) = self.name {
            options = options.name(name);
        }
        let mut from = ImportOptions::new();
        if let Some(index) = self.index {
            from = from.index(index);
        }
        author.import(self.text.as_bytes(), &from, options).await
    }
}

/// What a run starts with.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Start {
    /// The starting items.
    items: Option<Vec<Value>>,
    /// Values for the flow's declared inputs.
    #[schemars(with = "Option<AnyObject>")]
    inputs: Option<Object>,
    /// The id of the trigger to start at.
    trigger: Option<String>,
}

impl From<Start> for StartOptions {
    fn from(start: Start) -> Self {
        Self {
            items: start.items,
            inputs: start.inputs.unwrap_or_default(),
            trigger: start.trigger.map(Text::from),
            ..Self::default()
        }
    }
}
