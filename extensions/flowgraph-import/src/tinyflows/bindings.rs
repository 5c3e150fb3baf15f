//! tinyflows' bindings: a dotted path, or jq over one object of all that can be read.

use super::Context;
use crate::draft::UNTRANSLATED;
use crate::jq;
use flowgraph::Value;
use std::collections::BTreeSet;

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

impl Context<'_> {
    /// A key of the config, with each binding in it translated.
    pub(super) fn binding(&mut self, key: &'static str) -> Value {
        let value = self.take(key);
        self.bind(key, &value)
    }

    pub(super) fn bind(&mut self, key: &str, value: &Value) -> Value {
        jq::map_strings(value, &mut |text| match text.strip_prefix('=') {
            Some(source) => jq::program(self.program(key, source)),
            None => jq::literal(&text.into()),
        })
    }

    /// A key that holds a binding, or else a path in the item.
    pub(super) fn field(&mut self, key: &'static str) -> String {
        let written = self.word(key);
        written.strip_prefix('=').map_or_else(
            || format!("item{}", jq::dotted(&written)),
            |source| self.program(key, source),
        )
    }

    fn program(&mut self, key: &str, source: &str) -> String {
        let path = source.trim().trim_start_matches('.');
        let is_path = path.chars().all(|c| in_word(c) || c == '.');
        let code =
            is_path.then(|| self.path(path)).flatten().unwrap_or_else(|| self.over_scope(source));
        if crate::functions::compiles(&code)
            && !(is_path && path.starts_with("nodes") && code.starts_with('{'))
        {
            return code;
        }
        self.warn(
            UNTRANSLATED,
            key,
            &format!("this is not jq, or reads a node that does not exist: ={source}"),
        );
        jq::failing(&format!("={source}"))
    }

    fn path(&self, path: &str) -> Option<String> {
        let (root, rest) = path.split_once('.').unwrap_or((path, ""));
        let (next, after) = rest.split_once('.').unwrap_or((rest, ""));
        let (member, keys) = after.split_once('.').unwrap_or((after, ""));
        Some(match (root, next, member) {
            ("item" | "items" | "inputs", ..) => format!("{root}{}", jq::dotted(rest)),
            ("run", "trigger", _) => format!("trigger{}", jq::dotted(after)),
            ("nodes", _, "item") => format!("{}{}", self.first_item(next)?, jq::dotted(keys)),
            ("nodes", _, "items") => {
                format!("nodes.{}.items{}", self.ids.get(next)?, jq::dotted(keys))
            }
            _ => return None,
        })
    }

    fn first_item(&self, name: &str) -> Option<String> {
        Some(format!("nodes.{}.items[0]", self.ids.get(name)?))
    }

    /// The program on an object with the members that it names.
    fn over_scope(&self, source: &str) -> String {
        let words: BTreeSet<_> = source
            .split(|c| !in_word(c))
            .flat_map(|word| [word].into_iter().chain(word.split('-')))
            .collect();
        let named = source.split("nodes").skip(1).filter_map(|rest| {
            let rest = rest.trim_start_matches(['.', '[', '"', ' ', '|']);
            self.ids.get_key_value(rest.split(|c| !in_word(c)).next()?)
        });
        let nodes: BTreeSet<_> = named
            .map(|(name, id)| {
                format!("{}: {{item: nodes.{id}.items[0], items: nodes.{id}.items}}", jq::key(name))
            })
            .collect();
        let nodes = format!("{{{}}}", Vec::from_iter(nodes).join(", "));
        let all = [
            ("item", "item"),
            ("items", "items"),
            ("inputs", "inputs"),
            ("run", "{trigger: trigger}"),
            ("nodes", &nodes),
        ];
        let members = all
            .iter()
            .filter(|(name, _)| words.contains(name))
            .map(|(name, value)| format!("{name}: {value}"));
        format!("{{{}}} | {}", Vec::from_iter(members).join(", "), source.trim())
    }
}
