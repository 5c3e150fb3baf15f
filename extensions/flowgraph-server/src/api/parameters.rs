//! The parameters that several operations share, and the API's wording of those that it shares
//! with the belt.

use crate::reply::Refusal;
use flowgraph::Object;
use flowgraph_host::requests::AnyObject;
use flowgraph_host::{SaveOptions, Source};
use flowgraph_store::Paging;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Deserialize, JsonSchema)]
pub(super) struct SourceFields {
    pub(super) flow_id: Option<String>,
    pub(super) draft_id: Option<String>,
    #[schemars(with = "Option<AnyObject>")]
    pub(super) graph: Option<Object>,
}

impl SourceFields {
    pub(super) fn into_source(self) -> Result<Source, Refusal> {
        match (self.flow_id, self.draft_id, self.graph) {
            (Some(id), None, None) => Ok(Source::Flow(id.into())),
            (None, Some(id), None) => Ok(Source::Draft(id.into())),
            (None, None, Some(graph)) => Ok(Source::Graph(graph.into())),
            (flow, draft, graph) => Err(Refusal::exactly_one(&[
                ("flow_id", flow.is_some()),
                ("draft_id", draft.is_some()),
                ("graph", graph.is_some()),
            ])),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct PageFields {
    /// For the next page: the `next` of this one.
    after: Option<String>,
    /// At most so many; 1,000 by default.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
}

impl From<PageFields> for Paging {
    fn from(page: PageFields) -> Self {
        Self::first(page.limit.unwrap_or(1000)).with_after(page.after.map(Into::into))
    }
}

pub(super) fn save_options(name: Option<String>, strict: Option<bool>) -> SaveOptions {
    let options = SaveOptions::new().strict(strict.unwrap_or(true));
    match name {
        Some(name) => options.name(name),
        None => options,
    }
}

/// The schemas of [`flowgraph_host::requests`] are worded and bounded for a model. `changes` has,
/// by parameter, the keywords that differ in the API, where null removes one. Those parameters come
/// last, in its order.
pub(super) fn reword(changes: Json) -> impl FnMut(&mut Schema) {
    move |schema| {
        let Some(Json::Object(properties)) = schema.get_mut("properties") else { return };
        for (name, keywords) in changes.as_object().into_iter().flatten() {
            let Some(Json::Object(mut property)) = properties.shift_remove(name) else { continue };
            for (keyword, value) in keywords.as_object().into_iter().flatten() {
                if value.is_null() {
                    property.shift_remove(keyword);
                } else {
                    property.insert(keyword.clone(), value.clone());
                }
            }
            properties.insert(name.clone(), property.into());
        }
    }
}

pub(super) fn reword_start() -> impl FnMut(&mut Schema) {
    reword(json!({
        "items": {"description": "The default is the one item `{}`."},
        "inputs": {"description": null},
        "trigger": {},
    }))
}
