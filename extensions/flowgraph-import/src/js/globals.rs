//! The names that an expression starts from: JavaScript's, and n8n's with a `$`.

use super::Outcome;
use super::methods::Row;
use super::term::{Level, Term, Type, Want};
use super::translator::Translator;
use super::tree::Js;
use crate::jq::quote;
use flowgraph::Value;

/// The functions of one value, which is piped in; the rest are arguments.
const FUNCTIONS: &[Row] = &[
    ("parseInt", "", "parse_int(0)", Type::Number),
    ("parseInt", "n", "parse_int({0} | integer)", Type::Number),
    ("parseFloat", "", "parse_float", Type::Number),
    ("isNaN", "", "number | isnan", Type::Boolean),
    ("encodeURIComponent", "", "string | uri_encoded", Type::String),
    ("decodeURIComponent", "", "string | @urid", Type::String),
    ("$ifEmpty", "v", "if is_empty then {0} end", Type::Any),
    ("Number.parseInt", "", "parse_int(0)", Type::Number),
    ("Number.parseFloat", "", "parse_float", Type::Number),
    ("Number.isNaN", "", "is_nan", Type::Boolean),
    ("Number.isInteger", "", "type == \"number\" and . - floor == 0", Type::Boolean),
    ("Array.isArray", "", "type == \"array\"", Type::Boolean),
    ("Object.keys", "", "own_keys", Type::Array),
    ("Object.values", "", "own_values", Type::Array),
    ("Object.entries", "", "own_entries", Type::Array),
    ("Object.fromEntries", "", "of_entries", Type::Object),
    ("JSON.parse", "", "parsed", Type::Any),
    ("JSON.stringify", "", "stringify", Type::Any),
    ("Math.floor", "", "floor", Type::Number),
    ("Math.ceil", "", "ceil", Type::Number),
    ("Math.round", "", "half_up", Type::Number),
    ("Math.trunc", "", "trunc", Type::Number),
    ("Math.abs", "", "fabs", Type::Number),
    ("Math.sqrt", "", "sqrt", Type::Number),
    ("Math.pow", "n", "pow(.; {0})", Type::Number),
    ("DateTime.fromISO", "", "from_iso", Type::Time),
    ("DateTime.fromSQL", "", "from_iso", Type::Time),
    ("DateTime.fromMillis", "", "from_ms", Type::Time),
    ("DateTime.fromSeconds", "", "only(\"number\") * 1000 | from_ms", Type::Time),
    ("DateTime.fromJSDate", "", "to_date", Type::Time),
    ("Date.parse", "", "string | to_date.ms", Type::Number),
];

const NAMESPACES: [&str; 13] = [
    "Math",
    "JSON",
    "Object",
    "Array",
    "Number",
    "Date",
    "DateTime",
    "$input",
    "$node",
    "$workflow",
    "$execution",
    "$parameter",
    "$item",
];

fn now(of: Type) -> Term {
    Term::atom("clock(now)", of)
}

fn lacks<T>(name: &str) -> Outcome<T> {
    Err(match name {
        "$binary" => "items have no binary data here".into(),
        "$env" | "$secrets" | "$vars" => {
            format!("`{name}` is not copied; use a connection or an input")
        }
        _ => format!("`{name}` cannot be translated"),
    })
}

fn literal_name(argument: &Js) -> Outcome<&str> {
    argument.text().ok_or_else(|| "a node that is chosen at run time cannot be translated".into())
}

impl Translator<'_> {
    pub(super) fn global(&mut self, name: &str, want: Want) -> Outcome<Term> {
        Ok(match name {
            "undefined" if want == Want::Exact => {
                Term::atom("undefined", Type::Any).impure_if(true)
            }
            "undefined" => Term::literal(&Value::Null),
            "NaN" => Term::atom("nan", Type::Number),
            "Infinity" => Term::atom("infinite", Type::Number).impure_if(true),
            "$json" | "$data" => Term::path(self.place.item(), Type::Object),
            "$itemIndex" | "$position" => Term::atom("index", Type::Number),
            "$runIndex" => Term::atom(self.place.run_index(), Type::Number),
            "$now" => now(Type::Time),
            "$today" => now(Type::Time).pipe("start_of(\"day\")", Type::Time),
            "$parameter" => Term::atom("null", Type::Parameters(self.place.parameters(None)?)),
            _ => match NAMESPACES.iter().find(|known| **known == name) {
                Some(known) => Term::global(known, ""),
                None => return lacks(name),
            },
        })
    }

    /// As in n8n, the read fails if the current item descends from none of that node.
    fn item_of(&mut self, node: &str) -> Outcome<String> {
        let item = self.place.node_item(node)?;
        if self.place.always_follows(node) {
            return Ok(item);
        }
        Ok(format!("item_of({}; {item})", quote(node)))
    }

    /// As in n8n, the read fails if that node has not run.
    fn items_of(&mut self, node: &str, output: Option<usize>) -> Outcome<String> {
        let items = self.place.node_items(node, output)?;
        Ok(match self.place.has_run(node) {
            Some(test) => format!("items_of({}; {items}; {test})", quote(node)),
            None => items,
        })
    }

    pub(super) fn global_member(&mut self, global: &str, node: &str, name: &str) -> Outcome<Term> {
        Ok(match (global, name) {
            ("$input", "item") => Term::path(self.place.item(), Type::Item),
            ("$()", "item") => Term::path(self.item_of(node)?, Type::Item),
            ("$()", "isExecuted") => {
                let items = self.place.node_items(node, None)?;
                let test = self.place.has_run(node).unwrap_or_else(|| format!("{items} != []"));
                Term::new(test, Type::Boolean, Level::Operation)
            }
            ("$node", _) => Term::global("$node[]", name),
            ("$item(0)", "$node") => Term::global("$item(0).$node", ""),
            ("$item(0).$node", _) => Term::global("$item(0).$node[]", name),
            ("$node[]" | "$item(0).$node[]", "json" | "data") => {
                let at = if global == "$node[]" { "[index]" } else { "[0]" };
                let item = self.place.node_items(node, None)? + at;
                Term::path(format!("item_of({}; {item})", quote(node)), Type::Object)
            }
            ("$()", "params") | ("$node[]", "parameter") => {
                Term::atom("null", Type::Parameters(self.place.parameters(Some(node))?))
            }
            ("$()" | "$node[]", "context") => Term::global("context", node),
            ("context", _) => {
                Term::atom(format!("({})", self.place.batch_state(node, name)?), Type::Any)
            }
            ("$workflow", "id") => Term::path("run.flow", Type::Any),
            ("$workflow", "name") => Term::literal(&self.place.flow_name()),
            ("$execution", "id") => Term::path("run.id", Type::String),
            ("Math", "PI") => Term::literal(&std::f64::consts::PI.into()),
            _ => return lacks(&format!("{global}.{name}")),
        })
    }

    pub(super) fn global_method(
        &mut self,
        global: &str,
        node: &str,
        name: &str,
        arguments: &[Js],
    ) -> Outcome<Term> {
        let output =
            arguments.first().map(|it| it.literal().and_then(Value::as_u64).map(|at| at as usize));
        let items = match (global, output) {
            _ if arguments.len() > 1 || !matches!(name, "all" | "first" | "last") => None,
            ("$input", None) => Some(self.place.items()),
            ("$()", None | Some(Some(_))) => Some(self.items_of(node, output.flatten())?),
            _ => None,
        };
        match (items, name) {
            (Some(items), "all") => Ok(Term::path(items, Type::Items)),
            (Some(items), "first") => Ok(Term::path(items + "[0]", Type::Item)),
            (Some(items), _) => Ok(Term::path(items + "[-1]", Type::Item)),
            _ => self.function(&format!("{global}.{name}"), arguments, Want::Exact),
        }
    }

    pub(super) fn function(&mut self, name: &str, arguments: &[Js], want: Want) -> Outcome<Term> {
        Ok(match (name, arguments) {
            ("$", [node]) => Term::global("$()", literal_name(node)?),
            ("$items", []) => Term::path(self.place.items(), Type::Items),
            ("$items", [node]) => {
                Term::path(self.items_of(literal_name(node)?, Some(0))?, Type::Items)
            }
            ("$item", [Js::Literal(at)]) if *at == 0 || *at == "0" => Term::global("$item(0)", ""),
            ("$if", [test, then]) => self.choice(test, then, &Js::Literal(false.into()), want)?,
            ("$if", [test, then, otherwise]) => self.choice(test, then, otherwise, want)?,
            ("Boolean", [value]) => self.truth(value)?,
            ("String", [value]) => self.string(value)?,
            ("Number", [value]) => self.number(value)?,
            ("Date.now", []) => now(Type::Date).number()?,
            ("DateTime.now" | "DateTime.local", []) => now(Type::Time),
            ("DateTime.utc", []) => now(Type::Time).pipe("in_zone(\"UTC\")", Type::Time),
            ("DateTime.fromFormat", [text, Js::Literal(Value::String(format))]) => {
                self.throws = true;
                let filter = format!("from_format({})", super::dates::reading_pattern(format)?);
                let text = self.value(text, Want::Lax)?;
                let time = text.clone().pipe(filter, Type::Time);
                self.note_date(&text, &time);
                time
            }
            ("Math.min" | "Math.max" | "$min" | "$max", _) => {
                let function = if name.ends_with("min") { "least" } else { "greatest" };
                self.array(arguments, Want::Exact)?.pipe(function, Type::Number).impure_if(true)
            }
            ("Object.assign", [Js::Object(_), ..]) => {
                self.object(&arguments.iter().map(|part| (None, part.clone())).collect::<Vec<_>>())?
            }
            ("JSON.stringify", [value, Js::Literal(Value::Null), Js::Literal(indent)]) => {
                let spaces = || " ".repeat(indent.as_u64().unwrap_or(0).min(10) as usize);
                let indent =
                    indent.as_str().map_or_else(spaces, |text| text.chars().take(10).collect());
                let filter = format!("stringify({})", quote(&indent));
                self.value(value, Want::Exact)?.pipe(filter, Type::Any)
            }
            (_, [first, rest @ ..]) if FUNCTIONS.iter().any(|row| row.0 == name) => {
                self.throws = true;
                let is_math = name.starts_with("Math.");
                let first =
                    if is_math { self.number(first)? } else { self.value(first, Want::Exact)? };
                let term = self.by_table(FUNCTIONS, first.clone(), name, rest)?;
                if matches!(name, "DateTime.fromISO" | "DateTime.fromSQL" | "Date.parse") {
                    self.note_date(&first, &term);
                }
                let gives_json = matches!(name, "JSON.parse" | "Object.keys" | "parseInt");
                Term {
                    impure: term.impure && !gives_json || matches!(name, "$ifEmpty" | "Math.pow"),
                    ..term
                }
            }
            _ => return lacks(&format!("{name}()")),
        })
    }

    pub(super) fn construct(&mut self, class: &str, arguments: &[Js]) -> Outcome<Term> {
        match (class, arguments) {
            ("Date", []) => Ok(now(Type::Date)),
            ("Date", [value]) => {
                self.throws = true;
                let value = self.value(value, Want::Exact)?;
                let date = value.clone().pipe("to_date", Type::Date);
                self.note_date(&value, &date);
                Ok(date)
            }
            _ => lacks(&format!("new {class}()")),
        }
    }
}
