//! Drafts and ops.

use super::flows::{Deleted, SavedFlow};
use super::operation::Call;
use super::parameters::{PageFields, SourceFields, reword, save_options};
use super::routes::Api;
use super::trials::Findings;
use crate::reply::Refusal;
use crate::views::{DraftRow, DraftView};
use flowgraph::{Object, Value, value};
use flowgraph_host::requests::{self, AnyObject};
use flowgraph_host::{EditOptions, FlowsError, PromoteOptions, RebaseOptions, Source};
use flowgraph_store::Draft;
use serde_json::json;
use std::collections::HashMap;

pub(super) fn add(api: Api) -> Api {
    let api = api.add::<ListDrafts>().add::<CreateDraft>().add::<GetDraft>().add::<DeleteDraft>();
    let api = api.add::<ImportDraft>().add::<EditDraft>().add::<RebaseDraft>();
    api.add::<ReviewDraft>().add::<PromoteDraft>()
}

reply! {
    struct ListedDraft {
        #[serde(flatten)]
        row: DraftRow,
        /// The agent that asks a person to accept it, if one does.
        proposed_by: Option<String>,
    }
}

reply! {
    struct DraftList {
        drafts: Vec<ListedDraft>,
        /// The `after` of the next page, if there is one.
        next: Option<String>,
    }
}

operation! {
    /// Lists the drafts, by id.
    GET "/api/drafts" for Read
    struct ListDrafts { #[serde(flatten)] page: PageFields }
    OK DraftList = |it, call| {
        let proposals = call.flows.proposals().await?.into_iter();
        let proposers: HashMap<_, _> = proposals.map(|it| (it.draft, it.by.to_string())).collect();
        let listed = |draft: Draft| {
            let proposed_by = proposers.get(&draft.id).cloned();
            ListedDraft { row: DraftRow::from(&draft), proposed_by }
        };
        let page = call.flows.drafts_page(&it.page.into()).await?;
        let drafts = page.drafts.into_iter().map(listed).collect();
        DraftList { drafts, next: page.next.as_deref().map(String::from) }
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
    let mut options = EditOptions::new();
    if let Some(name) = name {
        options = options.name(name);
    }
    if let Some(version) = expected {
        options = options.expected(version);
    }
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
        let given = [("flow_id", it.flow_id.is_some()), ("graph", it.graph.is_some())];
        let one = |_| Refusal::exactly_one(&given);
        let fields = SourceFields { flow_id: it.flow_id, draft_id: None, graph: it.graph };
        edit(call, fields.into_source().map_err(one)?, it.ops, it.name, None).await?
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
    #[schemars(transform = reword(json!({"text": {}, "name": {"description": null}, "index": {}})))]
    POST "/api/import" for Read
    struct ImportDraft { #[serde(flatten)] request: requests::Import }
    CREATED ImportedDraft = |it, call| {
        let (done, imported) = it.request.import(&call.author()).await?;
        ImportedDraft {
            draft: done.draft.into(),
            ids: imported.ids().clone(),
            runnable: imported.is_runnable(),
            import_findings: value!(imported.diagnostics()),
            validation: done.validation.into(),
        }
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
    OK EditedDraft = |it, call| {
        let source = Source::Draft(it.draft_id.into());
        edit(call, source, Some(it.ops), it.name, it.expected_version).await?
    }
}

reply! {
    struct RebasedDraft {
        #[serde(flatten)]
        draft: DraftView,
        /// From the flow to the draft, for people.
        diff: String,
        validation: Findings,
    }
}

operation! {
    /// Merges what has changed in its flow into a draft. Where the two clash, it needs `choices`.
    POST "/api/drafts/{draft_id}/rebase" for Read
    struct RebaseDraft {
        draft_id: String,
        #[serde(flatten)]
        request: requests::Rebase,
    }
    OK RebasedDraft = |it, call| {
        let options = RebaseOptions::try_from(it.request)?;
        let done = call.author().rebase(&it.draft_id, options).await?;
        RebasedDraft {
            draft: done.draft.into(),
            diff: done.diff.to_string(),
            validation: done.validation.into(),
        }
    }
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
            draft: DraftRow::from(&found.draft),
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
        let mut options = PromoteOptions::new()
            .save(save_options(it.name, it.strict))
            .new_flow(it.new_flow == Some(true));
        if let Some(version) = it.expected_version {
            options = options.draft_version(version);
        }
        call.author().promote(&it.draft_id, options).await?.into()
    }
}
