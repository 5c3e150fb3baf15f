//! How many schemas apply to one value once references are followed. Each may double that number.

use crate::Value;
use flowgraph_value::schema::follow;

const MOST_APPLIED: u64 = 100_000;
const LONGEST_CHAIN: u32 = 128;
/// Members are followed only so far, which leaves room for the chains that start there.
const DEEPEST_MEMBER: u32 = 96;

/// Refuses a schema that would take a validator too long, or too deep, on a small value.
pub(super) fn check(root: &Value) -> Result<(), String> {
    let mut counter = Counter { root, known: Default::default() };
    for part in super::parts(root).filter(|part| part.get("$ref").is_some()) {
        counter.count(part, 0)?;
    }
    Ok(())
}

struct Counter<'a> {
    root: &'a Value,
    /// By schema: how many apply, and the longest chain of them. A cycle adds nothing.
    known: foldhash::HashMap<*const Value, (u64, u32)>,
}

impl Counter<'_> {
    fn count(&mut self, schema: &Value, depth: u32) -> Result<(u64, u32), String> {
        let too_long = || format!("its references nest more than {LONGEST_CHAIN} deep");
        if let Some(known) = self.known.get(&std::ptr::from_ref(schema)) {
            return Ok(*known);
        } else if depth > LONGEST_CHAIN {
            return Err(too_long());
        }
        self.known.insert(schema, (0, 0));
        let lists = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| schema[key].elements());
        let single = ["not", "if", "then", "else"].into_iter().filter_map(|key| schema.get(key));
        let dependent = schema["dependentSchemas"].members().map(|(_, inner)| inner);
        let (mut applied, mut chain) = (1, 0);
        for inner in lists.chain(single).chain(dependent).chain(follow(self.root, schema)) {
            let inner = self.count(inner, depth + 1)?;
            (applied, chain) = (applied + inner.0, chain.max(inner.1 + 1));
        }
        // What applies to a member adds up over all that apply to its parent.
        let named =
            ["properties", "patternProperties"].into_iter().flat_map(|key| schema[key].members());
        let others = ["items", "additionalProperties", "contains"]
            .into_iter()
            .filter_map(|key| schema.get(key));
        let members =
            named.map(|(_, inner)| inner).chain(others).chain(schema["prefixItems"].elements());
        let mut widest = 0;
        for inner in members.filter(|_| depth < DEEPEST_MEMBER) {
            widest = widest.max(self.count(inner, depth + 1)?.0);
        }
        applied += widest;
        if applied > MOST_APPLIED {
            return Err(format!("its references expand to more than {MOST_APPLIED} schemas"));
        } else if chain > LONGEST_CHAIN {
            return Err(too_long());
        }
        self.known.insert(schema, (applied, chain));
        Ok((applied, chain))
    }
}
