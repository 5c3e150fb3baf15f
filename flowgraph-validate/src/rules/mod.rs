//! The rules, one a file.

use crate::context::{Context, Findings};

macro_rules! register {
    ($($rule:ident,)*) => {
        $(mod $rule;)*
        pub(crate) static RULES: &[fn(&Context<'_>, &mut Findings)] = &[$($rule::check),*];
    };
}

register! {
    too_large,
    duplicate_node,
    unknown_kind,
    fields,
    gates,
    no_trigger,
    unknown_node,
    unknown_port,
    cycle,
    upstream,
    unknown_input,
    sub_flow,
    unreachable,
}
