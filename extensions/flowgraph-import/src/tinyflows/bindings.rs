//! tinyflows' bindings: a dotted path, or jq over one object of all that can be read.

use super::Context;
use crate::draft::{DIFFERS, UNTRANSLATED};
use crate::jq;
use flowgraph::Value;
use std::collections::BTreeSet;

const COMPARISONS: &str = "`<`, `<=`, `>` and `>=` fail here on two different types. With null they \
    fail in a condition or a switch, and are false elsewhere";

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
            None => flowgraph::literal(text),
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
        let direct = is_path.then(|| self.path(path)).flatten();
        let code = direct.or_else(|| {
            self.over_scope(source).filter(|_| !is_path || !source.trim().starts_with("nodes"))
        });
        if let Some(code) = code.filter(|code| crate::functions::compiles(code)) {
            if source.contains(['<', '>']) {
                self.warn(DIFFERS, key, COMPARISONS);
            }
            return code;
        }
        self.warn(
            UNTRANSLATED,
            key,
            &format!("this is not jq, or does not name an existing node after `nodes`: ={source}"),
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

    /// In a lane, a node of that lane has only the lane's item.
    fn first_item(&self, name: &str) -> Option<String> {
        let is_own = self.in_lanes.contains(name) && self.in_lanes.contains(self.own);
        Some(format!("nodes.{}.{}", self.ids.get(name)?, if is_own { "item" } else { "items[0]" }))
    }

    /// The program on an object with the members that it names.
    fn over_scope(&self, source: &str) -> Option<String> {
        let words: BTreeSet<_> = source.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let named =
            source.split(".nodes").skip(1).filter(|rest| !rest.starts_with(in_word)).map(|rest| {
                let name = rest
                    .trim_start_matches(['.', '[', '"', ' ', '|'])
                    .split(|c| !in_word(c))
                    .next()?;
                Some(format!(
                    "{}: {{item: {}, items: nodes.{}.items}}",
                    jq::key(name),
                    self.first_item(name)?,
                    self.ids.get(name)?
                ))
            });
        let nodes =
            format!("{{{}}}", Vec::from_iter(named.collect::<Option<BTreeSet<_>>>()?).join(", "));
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
        Some(format!("{{{}}} | {}", Vec::from_iter(members).join(", "), source.trim()))
    }
}
