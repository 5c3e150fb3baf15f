//! Item Lists, and the nodes that its operations have since become.

use super::{BOUNDED, Context, Plan, over_all, stand_in};
use crate::draft::{DIFFERS, node};
use crate::jq::{self, quote};
use flowgraph::{Value, object};

pub(super) fn plan(cx: &mut Context) -> Plan {
    let is_old = cx.own().kind == "itemLists";
    let operation = if is_old { cx.word("operation", "splitOut") } else { cx.own().kind.clone() };
    let lists = Lists {
        literal: cx.flag("options.disableDotNotation"),
        needs_fields: is_old && cx.version() < 2.1,
    };
    cx.skip(&[
        "options.includeBinary",
        "options.includeBinaries",
        "options.keepOnlyUnique",
        "resource",
    ]);
    match operation.as_str() {
        "splitOut" | "splitOutItems" => lists.split(cx),
        "aggregate" | "aggregateItems" | "concatenateItems" => lists.aggregate(cx),
        "sort" => lists.sort(cx),
        "limit" => limit(cx),
        "removeDuplicates" => lists.deduplicate(cx),
        "summarize" => lists.summarize(cx),
        _ => {
            cx.refuse_choice("operation");
            stand_in(cx)
        }
    }
}

struct Lists {
    /// Whether a dot in a name is part of the key.
    literal: bool,
    /// Whether a field that no item has is an error.
    needs_fields: bool,
}

/// After an error, a node that continues passes its input on.
fn recovering(
    cx: &Context,
    code: String,
    input: &str,
    make: impl Fn(&str) -> flowgraph::Node,
) -> Plan {
    let code = if cx.continues() { format!("or_passed({code}; {input})") } else { code };
    Plan { recovers: true, ..Plan::of(make(&code)) }
}

impl Lists {
    fn name(&self, cx: &mut Context, path: &str) -> String {
        let name = cx.parameter(path, "").safe();
        if self.literal { format!("[{name}]") } else { name }
    }

    /// A list of names: a text with commas, an array, or `{fields: [{fieldName}]}`.
    fn names(&self, cx: &mut Context, path: &str) -> String {
        if cx.peek(path).as_object().is_some() {
            let each = cx.each(&format!("{path}.fields")).into_iter();
            return format!(
                "[{}]",
                Vec::from_iter(
                    each.map(|at| format!("({})", self.name(cx, &format!("{at}.fieldName"))))
                )
                .join(", ")
            );
        }
        let flat = if self.literal { " | map([.])" } else { "" };
        cx.names(path, &format!(" | map(ltrimstr(\"$json.\")){flat}"))
    }

    fn require(&self, names: &str) -> String {
        if self.needs_fields { format!(" | require({names})") } else { String::new() }
    }

    fn split(&self, cx: &mut Context) -> Plan {
        let (names, targets) =
            (self.names(cx, "fieldToSplitOut"), self.names(cx, "options.destinationFieldName"));
        let rest = match cx.word("include", "noOtherFields").as_str() {
            "allOtherFields" => format!("without({names})"),
            "selectedOtherFields" => {
                format!("picked({}; [label_of])", self.names(cx, "fieldsToInclude"))
            }
            _ => "null".into(),
        };
        let item = if self.needs_fields {
            format!("[item]{}[0]", self.require(&names))
        } else {
            "item".into()
        };
        let is_picky = cx.own().kind == "itemLists" && cx.version() < 2.2;
        let item = if is_picky { format!("{item} | require_lists({names})") } else { item };
        let code = format!("{item} | split_fields({names}; {targets}; {rest})");
        recovering(cx, code, "[item]", |code| {
            node("split_out").with_config("from", jq::program(code))
        })
    }

    fn aggregate(&self, cx: &mut Context) -> Plan {
        if cx.word("aggregate", "") == "aggregateAllItemData" {
            let plain = Self { literal: false, needs_fields: false };
            let kept = match cx.word("include", "").as_str() {
                "specifiedFields" => {
                    format!(" | keys_among({}; true)", plain.names(cx, "fieldsToInclude"))
                }
                "allFieldsExcept" => {
                    format!(" | keys_among({}; false)", plain.names(cx, "fieldsToExclude"))
                }
                _ => String::new(),
            };
            let value = object! {cx.word("destinationFieldName", "data") => jq::program(format!("items{kept}"))};
            return Plan::of(
                node("transform").with_config("value", value).with_field("execution", "once"),
            );
        }
        let (keeps, merges) = (cx.flag("options.keepMissing"), cx.flag("options.mergeLists"));
        let mut code = "{}".to_owned();
        for at in cx.each("fieldsToAggregate.fieldToAggregate") {
            let name = self.name(cx, &format!("{at}.fieldToAggregate"));
            let renamed = cx.flag(&format!("{at}.renameField"))
                && cx
                    .peek(&format!("{at}.outputFieldName"))
                    .as_str()
                    .is_some_and(|it| !it.is_empty());
            let last = match name.parse::<Value>() {
                Ok(Value::String(plain)) if jq::is_id(&plain) => name.clone(),
                _ => format!("{name} | last_key"),
            };
            let target =
                if renamed { self.name(cx, &format!("{at}.outputFieldName")) } else { last };
            code += &format!(
                " | put({target}; items{} | column({name}; {keeps}; {merges}))",
                self.require(&format!("[{name}]"))
            );
        }
        recovering(cx, format!("[{code}]"), "items", over_all)
    }

    fn sort(&self, cx: &mut Context) -> Plan {
        if cx.word("type", "simple") != "simple" {
            cx.refuse_choice("type");
            return stand_in(cx);
        }
        let keys = cx.each("sortFieldsUi.sortField").into_iter().map(|at| {
            let key = jq::program(format!(
                "item | sort_key({}; items; index)",
                self.name(cx, &format!("{at}.fieldName"))
            ));
            let order =
                if cx.word(&format!("{at}.order"), "") == "descending" { "desc" } else { "asc" };
            Value::from(object! {"key" => key, "order" => order})
        });
        let keys = Vec::from_iter(keys);
        if keys.is_empty() {
            cx.refuse("sortFieldsUi", "there is no field to sort by");
            return stand_in(cx);
        }
        let how = "items whose field is null or missing go last here; in n8n their place depends on \
                   the order of the input";
        cx.differs("sortFieldsUi", how);
        Plan::of(node("sort").with_config("by", keys))
    }

    fn deduplicate(&self, cx: &mut Context) -> Plan {
        let operation =
            if cx.own().kind == "itemLists" { String::new() } else { cx.word("operation", "") };
        match (operation.as_str(), cx.word("logic", "removeItemsWithAlreadySeenKeyValues").as_str())
        {
            ("" | "removeDuplicateInputItems", _) => {}
            ("removeItemsSeenInPreviousExecutions", "removeItemsWithAlreadySeenKeyValues") => {
                cx.warn(DIFFERS, "operation", "the keys that n8n has seen are not known here, so the first run keeps every item");
                return Plan::of(
                    node("dedup")
                        .with_config("key", cx.text("dedupeValue", ""))
                        .with_config("scope", "flow"),
                );
            }
            (operation, _) => {
                cx.refuse_choice(if operation.starts_with("remove") {
                    "logic"
                } else {
                    "operation"
                });
                return stand_in(cx);
            }
        }
        let (key, kept) = match cx.word("compare", "allFields").as_str() {
            "allFieldsExcept" => {
                let rest = format!("item | without({})", self.names(cx, "fieldsToExclude"));
                (rest.clone(), rest)
            }
            "selectedFields" => {
                let names = self.names(cx, "fieldsToCompare");
                (format!("item | compared({names})"), format!("item | picked({names}; .)"))
            }
            _ => ("item".into(), "item".into()),
        };
        let plan = Plan::of(
            node("dedup").with_config("key", jq::program(key)).with_config("scope", "list"),
        );
        if cx.flag("options.removeOtherFields") { plan.finish(kept) } else { plan }
    }

    fn summarize(&self, cx: &mut Context) -> Plan {
        cx.differs("", BOUNDED);
        let (mut fields, mut names) = (Vec::new(), Vec::new());
        for at in cx.each("fieldsToSummarize.values") {
            let (by, name) = (
                cx.word(&format!("{at}.aggregation"), "count"),
                self.name(cx, &format!("{at}.field")),
            );
            if !["append", "average", "concatenate", "count", "countUnique", "max", "min", "sum"]
                .contains(&by.as_str())
            {
                cx.refuse_choice(&format!("{at}.aggregation"));
            }
            let mut field = format!("by: {}, of: ({name})", quote(&by));
            field.extend(cx.flag(&format!("{at}.includeEmpty")).then_some(", empty: true"));
            if by == "concatenate" {
                let is_custom = *cx.peek(&format!("{at}.separateBy")) == "other";
                let own = cx.parameter(&format!("{at}.customSeparator"), "").safe();
                let listed = cx.parameter(&format!("{at}.separateBy"), ",").safe();
                field += &format!(", separator: ({})", if is_custom { own } else { listed });
            }
            fields.push(format!("{{{field}}}"));
            names.push(format!("({name})"));
        }
        let is_first = cx.own().kind == "itemLists" || cx.version() < 1.1;
        let insists = self.needs_fields
            || cx.own().kind == "summarize"
                && is_first
                && !cx.flag("options.continueIfFieldNotFound");
        let items = if insists {
            format!("items | require([{}])", names.join(", "))
        } else {
            "items".into()
        };
        let arguments = format!(
            "[{}]; {}; {}",
            fields.join(", "),
            self.names(cx, "fieldsToSplitBy"),
            cx.flag("options.skipEmptySplitFields")
        );
        let code = match cx.word("options.outputFormat", "").as_str() {
            "singleItem" => format!("{items} | [nested_summary({arguments})]"),
            _ => format!("{items} | summaries({arguments}; {is_first})"),
        };
        recovering(cx, code, "items", over_all)
    }
}

fn limit(cx: &mut Context) -> Plan {
    let count = cx.parameter("maxItems", 1).through(|code| format!("as_number({code})")).binding();
    let limit = node("limit").with_config("count", count);
    Plan::of(if cx.word("keep", "") == "lastItems" {
        limit.with_config("from", "end")
    } else {
        limit
    })
}
