//! The rules, one a file, each with the codes that it reports.

mod conversion;
mod fit;
mod fit_values;
mod not_a_tool;
mod relocation;
mod remarks;
mod rewrite;

pub use secret_in_literal::looks_like_secret;
pub(crate) use unknown_tool::tools_named_in;

use crate::{Context, Findings};

/// A check of one graph. A validator runs it on a flow and on each of its sub-flows.
///
/// ```
/// use flowgraph::{Diagnostic, Graph};
/// use flowgraph_validate::{Context, Findings, Validator};
///
/// fn no_code(context: &Context<'_>, findings: &mut Findings) {
///     for node in context.graph().nodes().filter(|node| node.kind() == "code") {
///         findings.report(Diagnostic::error("no_code", "this host runs no code").with_node(node.id()));
///     }
/// }
///
/// let graph: Graph = "nodes: [{id: a, kind: trigger}, {id: b, kind: code, config: {source: ''}}]".parse()?;
/// assert!(Validator::new().with_rule(no_code).validate(&graph).has_errors());
/// # Ok::<(), flowgraph::LoadError>(())
/// ```
pub trait Rule: Send + Sync {
    /// Reports what is wrong with the graph of `context`.
    fn check(&self, context: &Context<'_>, findings: &mut Findings);
}

impl<F: Fn(&Context<'_>, &mut Findings) + Send + Sync> Rule for F {
    fn check(&self, context: &Context<'_>, findings: &mut Findings) {
        self(context, findings);
    }
}

/// A code, its severity, and what it means.
type Codes = &'static [(&'static str, &'static str, &'static str)];

macro_rules! register {
    ($($rule:ident,)*) => {
        $(mod $rule;)*
        pub(crate) static RULES: &[&dyn Rule] = &[$(&$rule::check),*];
        static CODES: &[Codes] = &[$($rule::CODES),*];
    };
}

register! {
    too_large,
    duplicate_node,
    shared_keys,
    unknown_kind,
    fields,
    gates,
    no_trigger,
    webhook_auth,
    trigger_plugins,
    cron,
    control_key,
    request_read,
    unknown_node,
    unknown_port,
    cycle,
    upstream,
    unknown_input,
    sub_flow,
    unknown_property,
    binding_type,
    certain_failure,
    shadowed_case,
    cannot_vary,
    maybe_null,
    misread_value,
    item_keys,
    transform_item,
    typed_item,
    unknown_tool,
    ambiguous_tool,
    tool_arguments,
    profile,
    continuation,
    planner,
    base_url,
    missing_equals,
    foreign_placeholder,
    foreign_habit,
    wrong_escaping,
    code_source,
    unreachable,
    loop_never_runs,
    previous_pass,
    maybe_skipped,
    runs_per_branch,
    after_does_not_filter,
    around_approval,
    ignored_edit,
    no_way_back,
    same_each_pass,
    dedup_forgets,
    one_or_many,
    wrong_item,
    constant_key,
    never_paired,
    dead_route,
    after_skips,
    wrong_order,
    surprising_default,
    unrouted_error,
    timeout_without_call,
    ineffective_field,
    undo,
    until_milliseconds,
    secret_in_literal,
}

/// The reference page of all diagnostic codes, as Markdown.
#[doc(hidden)]
pub fn reference_page() -> String {
    let mut codes: Vec<_> = CODES.iter().copied().flatten().collect();
    codes.sort_by_key(|(code, ..)| code);
    let rows: String = codes
        .iter()
        .map(|(code, severity, meaning)| format!("| `{code}` | {severity} | {meaning} |\n"))
        .collect();
    format!("# Diagnostic codes\n\n| Code | Severity | Found when |\n|---|---|---|\n{rows}")
}
