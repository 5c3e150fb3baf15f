//! The types that builtins take and give. One that is not listed takes and gives any.

use crate::ir::Call;
use crate::shape::{ALL, ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING};

const CONTAINER: u8 = ARRAY | OBJECT;

pub(super) struct Signature {
    pub(super) input: u8,
    pub(super) arguments: Arguments,
    pub(super) result: u8,
}

/// How a builtin runs its arguments.
#[derive(Clone, Copy)]
pub(super) enum Arguments {
    /// Each once on its input. The first ones need these types.
    Values(&'static [u8]),
    /// On each element of its input.
    OnElements,
    /// On its input, perhaps not to their end.
    Lazily,
    /// The first on its input, and the second on the outputs of that, perhaps not to their end.
    Chained,
    /// On values that are not known.
    Otherwise,
}

pub(super) fn of(call: &Call) -> Signature {
    use Arguments::{Chained, Lazily, OnElements, Otherwise, Values};
    const ANY: Arguments = Values(&[]);
    const TEXT: Arguments = Values(&[STRING]);
    let (input, arguments, result) = match (call.builtin.name, call.arguments.len()) {
        ("length", _) => (ALL & !BOOLEAN, ANY, NUMBER),
        ("not" | "isnan" | "isinfinite" | "isnormal", _) => (ALL, ANY, BOOLEAN),
        ("has" | "in" | "contains" | "inside", _) => (ALL, ANY, BOOLEAN),
        ("IN" | "isempty", _) => (ALL, Lazily, BOOLEAN),
        ("any" | "all", 2) => (ALL, Chained, BOOLEAN),
        ("first" | "last", 1) | ("limit", 2) => (ALL, Lazily, ALL),
        ("index" | "rindex", _) => (ALL, ANY, ALL),

        ("tostring" | "tojson" | "type", _) => (ALL, ANY, STRING),
        ("@csv" | "@tsv", _) => (ARRAY, ANY, STRING),
        (format, _) if format.starts_with('@') => (ALL, ANY, STRING),
        ("tonumber", _) => (STRING | NUMBER, ANY, NUMBER),
        ("toboolean", _) => (STRING | BOOLEAN, ANY, BOOLEAN),
        ("fromjson", _) => (STRING, ANY, ALL),
        ("utf8bytelength", _) => (STRING, ANY, NUMBER),
        ("explode", _) => (STRING, ANY, ARRAY),
        ("ascii_downcase" | "ascii_upcase" | "downcase" | "upcase", _) => (STRING, ANY, STRING),
        ("trim" | "ltrim" | "rtrim", _) => (STRING, ANY, STRING),
        ("ltrimstr" | "rtrimstr" | "trimstr", _) => (STRING, TEXT, STRING),
        ("startswith" | "endswith", _) => (STRING, TEXT, BOOLEAN),
        ("split", _) => (STRING, TEXT, ARRAY),
        ("test", _) => (STRING, ANY, BOOLEAN),
        ("match" | "capture", _) => (STRING, ANY, OBJECT),
        ("scan", _) => (STRING, ANY, STRING | ARRAY),
        ("sub" | "gsub", _) => (STRING, Otherwise, STRING),

        ("floor" | "ceil" | "round" | "trunc" | "fabs", _) => (NUMBER, ANY, NUMBER),
        ("sqrt" | "log" | "log2" | "log10" | "exp" | "exp2" | "exp10", _) => (NUMBER, ANY, NUMBER),
        ("pow" | "fmin" | "fmax", _) => (ALL, Values(&[NUMBER, NUMBER]), NUMBER),
        ("tofixed", _) => (NUMBER, Values(&[NUMBER]), STRING),

        ("keys" | "keys_unsorted" | "to_entries" | "flatten", _) => (CONTAINER, ANY, ARRAY),
        ("from_entries", _) => (CONTAINER, ANY, OBJECT),
        ("with_entries", _) => (CONTAINER, Otherwise, OBJECT),
        ("map_values", _) => (CONTAINER, Otherwise, CONTAINER),
        ("map", _) => (CONTAINER, OnElements, ARRAY),
        ("any" | "all", _) => (CONTAINER, OnElements, BOOLEAN),
        ("add", 0) => (CONTAINER, ANY, ALL),
        ("join", _) => (CONTAINER, ANY, STRING),
        ("implode", _) => (ARRAY, ANY, STRING),
        ("sort" | "sort_by" | "group_by" | "unique" | "unique_by", _) => (ARRAY, OnElements, ARRAY),
        ("min" | "max" | "min_by" | "max_by", _) => (ARRAY, OnElements, ALL),
        ("first" | "last", 0) => (ARRAY | NULL, ANY, ALL),
        ("reverse" | "toarray", _) => (ALL, ANY, ARRAY),

        ("fromdate" | "fromdateiso8601", _) => (STRING, TEXT, NUMBER),
        ("strptime", _) => (STRING, Values(&[STRING, STRING]), ARRAY),
        ("mktime", _) => (ARRAY, ANY, NUMBER),
        ("gmtime", _) => (NUMBER, ANY, ARRAY),
        ("todate" | "todateiso8601", 0) | ("strftime", 1) => (NUMBER | ARRAY, TEXT, STRING),
        ("todate" | "strftime", _) => (NUMBER | STRING, Values(&[STRING, STRING]), STRING),
        ("datetrunc" | "settime", _) => (NUMBER | STRING, Values(&[STRING, STRING]), NUMBER),
        ("dateadd", _) => (NUMBER | STRING, Values(&[NUMBER, STRING, STRING]), NUMBER),
        ("utcoffset", _) => (NUMBER, TEXT, NUMBER),
        _ => (ALL, Otherwise, ALL),
    };
    Signature { input, arguments, result }
}

/// The types that a builtin such as `strings` lets through.
pub(super) fn kept_by(name: &str) -> Option<u8> {
    Some(match name {
        "empty" | "error" => 0,
        "values" => ALL & !NULL,
        "nulls" => NULL,
        "booleans" => BOOLEAN,
        "numbers" => NUMBER,
        "strings" => STRING,
        "arrays" => ARRAY,
        "objects" => OBJECT,
        "iterables" => CONTAINER,
        "scalars" => ALL & !CONTAINER,
        _ => return None,
    })
}

/// Whether a builtin reads a number as seconds since 1970.
pub(super) fn takes_seconds(name: &str) -> bool {
    matches!(
        name,
        "todate" | "todateiso8601" | "strftime" | "gmtime" | "dateadd" | "datetrunc" | "settime"
    )
}

/// An input on which a builtin fails only if its arguments are wrong, such as a zone or a pattern.
pub(super) fn harmless_input(call: &Call) -> Option<&'static str> {
    match (call.builtin.name, call.arguments.len()) {
        ("dateadd" | "datetrunc" | "settime" | "utcoffset", _)
        | ("todate", 1)
        | ("strftime", 2) => Some("0"),
        ("fromdate", 1) => Some("\"2000-01-01\""),
        ("test" | "match" | "capture" | "scan" | "sub" | "gsub", _) => Some("\"\""),
        _ => None,
    }
}
