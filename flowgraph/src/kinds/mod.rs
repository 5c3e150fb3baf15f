//! The built-in node kinds. Each file has one kind: its config, its ports and what it does.

mod broken_json;
mod extract;
mod undo;

use extract::{answer_in, extract_json};

use crate::Object;
use crate::config::Reader;
use crate::node::{KindInfo, Kinds};

macro_rules! register {
    ($($module:ident::$kind:ident,)*) => {
        $(pub(crate) mod $module;)*
        static BUILTIN: &[&KindInfo] = &[$(KindInfo::of::<$module::$kind>()),*];
    };
}

register! {
    trigger::Trigger,
    transform::Transform,
    condition::Condition,
    filter::Filter,
    switch::Switch,
    merge::Merge,
    split_out::SplitOut,
    aggregate::Aggregate,
    sort::Sort,
    limit::Limit,
    dedup::Dedup,
    repeat::Loop,
    for_each::ForEach,
    sub_workflow::SubWorkflow,
    wait::Wait,
    approval::Approval,
    stop::Stop,
    respond::Respond,
    tool_call::CallTool,
    http_request::SendHttp,
    code::RunCode,
    memory::Remember,
    agent::Agent,
    output_parser::OutputParser,
}

pub use agent::prompts::{ARTIFACT_GONE, review_task};
pub use agent::{
    ASK_USER, Agent, AgentSetup, Catalog, SEAL_PLAN, Team, WRITE_PLAN, Widening, page,
};
pub use agent::{Approval, Grant, GrantFields, Grants, ProfileGrants, Terms, Verdict};
pub use undo::Undo;
pub use {repeat::Loop, transform::Transform, trigger::Trigger, wait::Wait};

impl Kinds {
    /// The kinds that the engine comes with.
    pub fn builtin() -> Self {
        Self::of(BUILTIN)
    }
}

impl Default for Kinds {
    fn default() -> Self {
        Self::builtin()
    }
}

/// Requires exactly one of `keys`.
fn one_of(config: &Object, reader: &mut Reader, keys: &'static [&'static str]) {
    let mut given = keys.iter().filter(|key| !config[**key].is_null());
    let Some(first) = given.next() else { return reader.require_one(keys) };
    for key in given {
        reader.reject(key, format!("cannot go with `{first}`"));
    }
}

/// Rejects each of `keys` that is there, because it has no meaning `unless`.
fn only_for(config: &Object, reader: &mut Reader, keys: &[&str], unless: &str) {
    for key in keys.iter().filter(|key| !config[**key].is_null()) {
        reader.reject(key, format!("has a meaning only {unless}"));
    }
}
