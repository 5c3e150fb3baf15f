//! The node kinds. Each file has one kind: its config, its ports and what it does.

mod extract;

pub use crate::node::CallKind;
pub(crate) use crate::node::Work;
pub use extract::extract_json;

use crate::Object;
use crate::config::Reader;
use crate::node::KindInfo;

macro_rules! register {
    ($($module:ident::$kind:ident,)*) => {
        $(pub(crate) mod $module; pub use $module::$kind;)*
        /// Every node kind.
        pub static KINDS: &[KindInfo] = &[$(KindInfo::of::<$kind>()),*];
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

pub use agent::{ASK_USER, Catalog, Outfit, SEAL_PLAN, Team, WRITE_PLAN, Widening, page};

/// Requires exactly one of `keys`.
fn one_of(config: &Object, reader: &mut Reader, keys: &'static [&'static str]) {
    let mut given = keys.iter().filter(|key| !config[**key].is_null());
    match given.next() {
        Some(first) => {
            given.for_each(|key| reader.reject(key, format!("cannot go with `{first}`")))
        }
        None => reader.require_one(keys),
    }
}

/// Rejects each of `keys` that is there, because it has no meaning `unless`.
fn only_for(config: &Object, reader: &mut Reader, keys: &[&str], unless: &str) {
    for key in keys.iter().filter(|key| !config[**key].is_null()) {
        reader.reject(key, format!("has a meaning only {unless}"));
    }
}
