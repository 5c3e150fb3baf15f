//! Drafts and ops.

use super::flows::{Deleted, SavedFlow, options};
use super::operation::{Api, Call};
use super::trials::Findings;
use super::{AnyObject, source};
use crate::reply::Refusal;
use flowgraph::{Object, Value, value};
use flowgraph_host::{EditOptions, FlowsError, PromoteOptions, Source};
use flowgraph_import::ImportOptions;
use flowgraph_store::Draft;
use std::collections::HashMap;

pub(super) fn add(api: Api) -> Api {
    let api = api.add::<ListDrafts>().add::<CreateDraft>().add::<GetDraft>().add::<DeleteDraft>();
    api.add::<ImportDraft>().add::<EditDraft>().add::<ReviewDraft>().add::<PromoteDraft>()
}

reply! {
    struct DraftRow {
        draft_id: String,
        name: String,
        version: u64,
        /// The flow that it edits.
        flow_id: Option<String>,
        /// The version of that flow with which it began.
        base_version: Option<u64>,
        updated: String,
    }
}

reply! {
    #[schemars(rename = "Draft")]
    pub(crate) struct DraftView {
        #[serde(flatten)]
        row: DraftRow,
        #[schemars(with = "AnyObject")]
        graph: Value,
    }
}

impl From<Draft> for DraftView {
    fn from(Draft { id, name, version, flow, base_version, updated, graph, .. }: Draft) -> Self {
        let (draft_id, name, updated) = (id.to_string(), name.to_string(), updated.to_string());
        let row = DraftRow {
            draft_id,
            name,
            version,
            flow_id: flow.map(|id| id.to_string()),
            base_version,
            updated,
        };
        Self { row, graph: graph.into() }
    }
}

reply! {
    struct ListedDraft {
        #[serde(flatten)]
        row: DraftRow,
        /// The agent that asks a person to accept it, if one does.
        proposed_by: Option<String>,
    }
}

reply! { struct DraftList { drafts: Vec<ListedDraft> } }

operation! {
    /// Lists the drafts, by id.
    GET "/api/drafts" for Read
    struct ListDrafts {}
    OK DraftList = |_it, call| {
        let proposals = call.flows.proposals().await?.into_iter();
        let proposers: HashMap<_, _> = proposals.map(|it| (it.draft, it.by.to_string())).collect();
        let listed = |draft: Draft| {
            let proposed_by = proposers.get(&draft.id).cloned();
            ListedDraft { row: DraftView::from(draft).row, proposed_by }
        };
        DraftList { drafts: call.flows.drafts().await?.drafts.into_iter().map(listed).collect() }
    }
}

reply! {
    struct EditedDraft {
        #[serde(flatten)]
        draft: DraftView,
        /// What has changed, for people.
        diff: String,
        /// The ops that take the edit back.
        #[schemars(with = "Vec<AnyObject>")]
        undo: Value,
        validation: Findings,
    }
}

async fn edit(
    call: &Call,
    source: Source,
    ops: Option<Value>,
    name: Option<String>,
    expected: Option<u64>,
) -> Result<EditedDraft, Refusal> {
    let ops = ops.as_ref().map(flowgraph_ops::parse_ops).transpose().map_err(FlowsError::from)?;
    let options = name.into_iter().fold(EditOptions::new(), EditOptions::name);
    let options = expected.into_iter().fold(options, EditOptions::expected);
    let done = call.author().edit(&source, &ops.unwrap_or_default(), options).await?;
    Ok(EditedDraft {
        draft: done.draft.into(),
        diff: done.diff.to_string(),
        undo: value!(done.undo),
        validation: done.validation.into(),
    })
}

operation! {
    /// Makes a draft of a saved flow or of a graph, which may have faults.
    POST "/api/drafts" for Read
    struct CreateDraft {
        flow_id: Option<String>,
        #[schemars(with = "Option<AnyObject>")]
        graph: Option<Object>,
        name: Option<String>,
        #[schemars(with = "Option<Vec<AnyObject>>")]
        ops: Option<Value>,
    }
    CREATED EditedDraft = |it, call| {
        let one = |_| Refusal::invalid("Exactly one of `flow_id` and `graph` is required.");
        edit(call, source(it.flow_id, None, it.graph).map_err(one)?, it.ops, it.name, None).await?
    }
}

reply! {
    struct ImportedDraft {
        #[serde(flatten)]
        draft: DraftView,
        /// By the name of each node of the source, the id of the node that has its items.
        #[schemars(with = "AnyObject")]
        ids: Object,
        /// Whether the flow needs nothing but connections and a model, and completes a mocked run.
        runnable: bool,
        /// What was not translated, or behaves otherwise.
        #[schemars(with = "Vec<AnyObject>")]
        import_findings: Value,
        validation: Findings,
    }
}

operation! {
    /// Makes a draft of an n8n workflow, a tinyflows graph or an AgentSpec.
    POST "/api/import" for Read
    struct ImportDraft {
        /// The exported file, as JSON or YAML.
        text: String,
        name: Option<String>,
        /// Which flow of a file that has several, from 0.
        index: Option<usize>,
    }
    CREATED ImportedDraft = |it, call| {
        let options = it.name.into_iter().fold(EditOptions::new(), EditOptions::name);
        let from = it.index.into_iter().fold(ImportOptions::new(), ImportOptions::index);
        let (done, imported) = call.author().import(it.text.as_bytes(), &from, options).await?;
        let (ids, import_findings) = (imported.ids().clone(), value!(imported.diagnostics()));
        ImportedDraft { draft: done.draft.into(), ids, runnable: imported.is_runnable(), import_findings, validation: done.validation.into() }
    }
}

operation! {
    /// Gives a draft.
    GET "/api/drafts/{draft_id}" for Read
    struct GetDraft { draft_id: String }
    OK DraftView = |it, call| call.flows.draft(&it.draft_id).await?.into()
}

operation! {
    /// Deletes a draft.
    DELETE "/api/drafts/{draft_id}" for Person
    struct DeleteDraft { draft_id: String, expected_version: Option<u64> }
    OK Deleted = |it, call| {
        call.person()?.delete_draft(&it.draft_id, it.expected_version).await?;
        Deleted { deleted: it.draft_id }
    }
}

operation! {
    /// Applies ops to a draft, all or none.
    POST "/api/drafts/{draft_id}/ops" for Read
    struct EditDraft {
        draft_id: String,
        #[schemars(with = "Vec<AnyObject>")]
        ops: Value,
        /// If absent, the ops apply to whatever version the draft has.
        expected_version: Option<u64>,
        name: Option<String>,
    }
    OK EditedDraft = |it, call| edit(call, Source::Draft(it.draft_id.into()), Some(it.ops), it.name, it.expected_version).await?
}

reply! {
    struct DraftReview {
        #[serde(flatten)]
        draft: DraftRow,
        /// From the flow as it is now to what would be saved, for people.
        diff: String,
        /// The same in full.
        #[schemars(with = "Vec<AnyObject>")]
        ops: Value,
        /// By id, the whole of each sub-flow that it brings in and that an agent has saved.
        #[schemars(with = "AnyObject")]
        sub_flows: Object,
        /// Whether it can be merged with its flow.
        merges: bool,
        #[schemars(with = "Vec<AnyObject>")]
        conflicts: Value,
        validation: Findings,
    }
}

operation! {
    /// Tells what promoting a draft would do. A person can then promote it only as they saw it.
    GET "/api/drafts/{draft_id}/review" for Read
    struct ReviewDraft { draft_id: String }
    OK DraftReview = |it, call| {
        let found = match call.person() {
            Ok(person) => person.review(&it.draft_id).await?,
            Err(_) => call.flows.review(&it.draft_id).await?,
        };
        DraftReview {
            draft: DraftView::from(found.draft).row,
            diff: found.diff.to_string(),
            ops: value!(found.diff.ops()),
            sub_flows: found.sub_flows.iter().map(|it| (&it.flow, it.diff.to_string())).collect(),
            merges: found.merges,
            conflicts: value!(found.conflicts),
            validation: found.validation.into(),
        }
    }
}

operation! {
    /// Saves a draft and removes it. If its flow has moved on, the two are merged. For an agent, if
    /// the flow is live, it makes a proposal.
    POST "/api/drafts/{draft_id}/promote" for Write
    struct PromoteDraft {
        draft_id: String,
        /// That of the draft.
        expected_version: Option<u64>,
        /// Saves a new flow, also where the draft edits one.
        new_flow: Option<bool>,
        name: Option<String>,
        /// False lets a person save a flow that does not fit this host's tools.
        strict: Option<bool>,
    }
    OK SavedFlow = |it, call| {
        let all = PromoteOptions::new().save(options(it.name, it.strict)).new_flow(it.new_flow == Some(true));
        let all = it.expected_version.into_iter().fold(all, PromoteOptions::draft_version);
        call.author().promote(&it.draft_id, all).await?.into()
    }
}
