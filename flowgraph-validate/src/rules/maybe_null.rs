//! A value that a schema or a kind says may be null, where null will not do.

use super::Codes;
use super::remarks::{self, Site, Worded, at};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Concern, Form, Gap, Operand, Part, Segment, Use};

pub(super) const CODES: Codes = &[(
    "maybe_null",
    "warning",
    "A value that may be null or absent is used in a template, a comparison, a calculation or a required argument",
)];

const HELP: &str = "give it a default with `//`, or test for `!= null` first";

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    remarks::report(context, findings, |site| match &site.remark.concern {
        Concern::MayBeNull(value, usage) => word(site, value, *usage),
        _ => None,
    });
}

fn warning(name: &str, gap: Gap, consequence: &str) -> Diagnostic {
    let (state, help) = match gap {
        Gap::Null => ("may be null", HELP),
        Gap::Absent => ("may be absent", HELP),
        Gap::NoElement => (
            "is null where its list is empty",
            "give it a default with `//`, or test for `length > 0` first",
        ),
        Gap::Uneven => (
            "is absent from some items, such as error records or those of another branch",
            "send those another way first, or give it a default with `//`",
        ),
    };
    Diagnostic::warning("maybe_null", format!("{name} {state}, and {consequence}")).with_help(help)
}

/// The finding for a whole binding.
pub(super) fn of_binding(source: &str, gap: Gap, consequence: &str) -> Diagnostic {
    let is_path = |text: &&str| text.chars().all(|it| it.is_alphanumeric() || "_.[]".contains(it));
    let path = source.strip_prefix('=').filter(is_path);
    warning(&path.map_or("this value".into(), |path| format!("`{path}`")), gap, consequence)
}

fn word(site: &Site<'_>, value: &Operand, usage: Use) -> Option<Worded> {
    let consequence = match usage {
        Use::Input(name) | Use::Argument(name) => format!("`{name}` fails on null"),
        Use::Part => "a template fails on null".into(),
        Use::Key => "the key of an object cannot be null".into(),
        Use::Printed => "null is printed as `null`".into(),
        Use::Ordered => "a comparison with null is false".into(),
        Use::Blank => "null is not `\"\"`".into(),
        Use::Element(_) => return None,
    };
    let finding = at(warning(&site.name(value), value.shape.gap()?, &consequence), value);
    let defaulted = |default| {
        let text = site.source(&value.span)?;
        site.replaced(&value.span, format!("{text} // {default}"))
    };
    Worded::new(finding, neutral_default(site, value, usage).and_then(defaulted))
}

/// The default that stands for "none", where any other would be a guess.
fn neutral_default(site: &Site<'_>, value: &Operand, usage: Use) -> Option<&'static str> {
    let (shape, text) = (&value.shape, site.source(&value.span)?);
    let is_sum = shape.is("number") && text.ends_with("add");
    let is_free_text = shape.is("string") && shape.format().is_none() && shape.listed().is_none();
    match usage {
        _ if shape.gap() == Some(Gap::Uneven) => None,
        _ if is_sum => Some("0"),
        _ if shape.gap() == Some(Gap::NoElement) => None,
        Use::Input(_) if shape.is("array") => Some("[]"),
        Use::Blank if is_free_text => Some("\"\""),
        // An item of which too little is known must not come to pass a test.
        _ if site.is_test() => None,
        Use::Input("-") if shape.is("number") && shape.unit().is_none() => {
            let before = site.expression.source.get(..value.span.as_ref()?.start)?;
            before.trim_end().ends_with('-').then_some("0")
        }
        Use::Part if is_free_text && is_remark(text) && is_in_prose(site) => Some("\"\""),
        _ => None,
    }
}

/// Whether a path ends in a key for words that a text can do without.
fn is_remark(path: &str) -> bool {
    let keys = [
        "name",
        "comment",
        "note",
        "notes",
        "reason",
        "description",
        "title",
        "summary",
        "message",
    ];
    keys.iter().any(|key| path.to_lowercase().ends_with(key))
}

/// Whether the expression is words for a person or a model, and not a query, a command or an address.
fn is_in_prose(site: &Site<'_>) -> bool {
    let Form::Template(parts) = &site.expression.form else { return false };
    let texts = || {
        parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None })
    };
    let fields = [
        "prompt", "system", "message", "text", "subject", "title", "note", "comment", "content",
        "body",
    ];
    let is_field = match &site.expression.path.0[..] {
        [_, Segment::Key(key)] if *key == "body" => false,
        [.., Segment::Key(key)] => fields.contains(&key.as_str()),
        _ => false,
    };
    is_field
        && texts().any(|text| text.contains(' '))
        && !texts().any(|text| text.contains(['=', '{', '*']))
}
