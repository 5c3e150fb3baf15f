//! The parameters that several tools share, so that each has one spelling.

use crate::{FlowsError, Source};
use flowgraph::{Object, ParameterError, Value};

/// Declares a tool's parameters. Its doc comment is the tool's description. The words in brackets
/// add shared parameters, and `source()` gives the one of `draft_id`, `flow_id` and `graph`.
macro_rules! parameters {
    ($(#[$doc:meta])* struct $name:ident [$($shared:ident),*] { $($own:tt)* }) => {
        parameters!(@ [$(#[$doc])*] $name [$($shared)*] [] [] { $($own)* });
    };
    (@ $doc:tt $name:ident [draft_id $($rest:ident)*] [$($all:tt)*] [$($of:ident)*] $own:tt) => {
        parameters!(@ $doc $name [$($rest)*] [$($all)*
            /// A draft.
            draft_id: Option<String>,
        ] [$($of)* draft_id] $own);
    };
    (@ $doc:tt $name:ident [flow_id $($rest:ident)*] [$($all:tt)*] [$($of:ident)*] $own:tt) => {
        parameters!(@ $doc $name [$($rest)*] [$($all)*
            /// A saved flow.
            flow_id: Option<String>,
        ] [$($of)* flow_id] $own);
    };
    (@ $doc:tt $name:ident [graph $($rest:ident)*] [$($all:tt)*] [$($of:ident)*] $own:tt) => {
        parameters!(@ $doc $name [$($rest)*] [$($all)*
            /// A whole graph: {name, inputs, nodes, edges}.
            #[schemars(with = "Option<crate::requests::AnyObject>")]
            graph: Option<flowgraph::Object>,
        ] [$($of)* graph] $own);
    };
    (@ $doc:tt $name:ident [start $($rest:ident)*] [$($all:tt)*] $of:tt $own:tt) => {
        parameters!(@ $doc $name [$($rest)*] [$($all)*
            #[serde(flatten)]
            start: crate::requests::Start,
        ] $of $own);
    };
    (@ [$($doc:tt)*] $name:ident [] [$($all:tt)*] [$($of:ident)*] { $($own:tt)* }) => {
        $($doc)*
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name { $($all)* $($own)* }

        parameters!(@source $name $($of)*);
    };
    (@source $name:ident) => {};
    (@source $name:ident $($of:ident)+) => {
        impl $name {
            fn source(&self) -> Result<crate::Source, crate::FlowsError> {
                super::parameters::source(&[$((stringify!($of), self.$of.clone().into())),+])
            }
        }
    };
}

pub(super) fn source(offered: &[(&str, Value)]) -> Result<Source, FlowsError> {
    let given: Vec<_> = offered.iter().filter(|(_, value)| !value.is_null()).collect();
    match given[..] {
        [("draft_id", Value::String(id))] => Ok(Source::Draft(id.clone())),
        [("flow_id", Value::String(id))] => Ok(Source::Flow(id.clone())),
        [(_, Value::Object(graph))] => Ok(Source::Graph(graph.clone().into())),
        _ => {
            let offered: Vec<_> = offered.iter().map(|(name, _)| *name).collect();
            let given: Vec<_> = given.iter().map(|(name, _)| *name).collect();
            Err(ParameterError::exactly_one(&offered, &given).into())
        }
    }
}

/// A reply without the members that say nothing.
pub(super) fn lean(reply: &Value) -> Object {
    let is_empty = |value: &Value| match value {
        Value::Array(all) => all.is_empty(),
        Value::Object(all) => all.is_empty(),
        other => other.is_null(),
    };
    reply.members().filter(|(_, value)| !is_empty(value)).collect()
}
