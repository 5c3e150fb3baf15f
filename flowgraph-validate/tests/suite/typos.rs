//! How many one-typo mutations of the corpus are found, and how many their fixes mend.

use crate::support::{files, shop_validator};
use flowgraph::{Graph, Object, Op, Value};
use std::collections::BTreeMap;

/// One letter dropped, doubled, replaced, or swapped with the next.
fn typos(word: &str, salt: usize) -> Vec<String> {
    let change = |kind: usize| {
        let (mut letters, at) = (word.as_bytes().to_vec(), (salt + kind * 3) % word.len());
        match kind {
            0 => drop(letters.remove(at)),
            1 => letters.insert(at, letters[at]),
            2 => letters[at] = b'a' + (salt * 7 % 26) as u8,
            _ => letters.swap(at.saturating_sub(1), at.max(1)),
        }
        String::from_utf8(letters).unwrap()
    };
    (0..4).map(change).filter(|typo| typo != word).collect()
}

/// Each mutation of a value with its class. `trail` holds the keys that lead to it.
fn mutations(value: &Value, trail: &[&str], salt: &mut usize) -> Vec<(&'static str, Value)> {
    let (key, mut all) = (trail.last().copied().unwrap_or_default(), Vec::new());
    let mut misspell = |word: &str| {
        *salt += 1;
        typos(word, *salt)
    };
    let structural = trail.len() > 1 && matches!(trail[trail.len() - 2], "nodes" | "edges");
    match value {
        _ if key.ends_with("schema") => {}
        Value::String(text) if text.starts_with('=') || text.contains("{{") => {
            for (dot, _) in
                text.match_indices('.').filter(|(dot, _)| !text[..*dot].ends_with("pager"))
            {
                let (before, rest) = text.split_at(dot + 1);
                let (word, after) =
                    rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
                let class = if before.ends_with("nodes.") { "ids" } else { "properties" };
                all.extend(
                    misspell(word)
                        .into_iter()
                        .map(|typo| (class, format!("{before}{typo}{after}").into())),
                );
            }
        }
        Value::String(word) => {
            let class = match key {
                "id" | "from" | "to" if structural => "ids",
                "from_port" | "to_port" => "ports",
                "tool" | "tools" => "tools",
                _ => return all,
            };
            all.extend(misspell(word).into_iter().map(|typo| (class, typo.into())));
        }
        Value::Array(elements) => {
            for (at, element) in elements.iter().enumerate() {
                for (class, changed) in mutations(element, trail, salt) {
                    let mut elements = elements.clone();
                    elements.update(at, |old| *old = changed);
                    all.push((class, elements.into()));
                }
            }
        }
        Value::Object(members) => {
            for name in members.keys().filter(|_| matches!(key, "config" | "args" | "by" | "cases"))
            {
                let renamed = |typo: &str| {
                    members
                        .iter()
                        .map(|(k, v)| (if k == name { typo } else { k }, v))
                        .collect::<Object>()
                        .into()
                };
                all.extend(misspell(name).iter().map(|typo| ("config keys", renamed(typo))));
            }
            for (name, member) in members.iter() {
                let changes = mutations(member, &[trail, &[name]].concat(), salt);
                all.extend(
                    changes.into_iter().map(|(class, changed)| {
                        (class, members.clone().with(name, changed).into())
                    }),
                );
            }
        }
        _ => {}
    }
    all
}

/// Mended means the original again. Where a node's own id was misspelt, it may keep that id.
fn is_mended(fixed: &Graph, original: &Graph) -> bool {
    let renamed = fixed.nodes().zip(original.nodes()).filter(|(new, old)| new.id() != old.id());
    let back: Vec<_> = renamed
        .map(|(new, old)| Op::new("rename_node").with("id", new.id()).with("new_id", old.id()))
        .collect();
    flowgraph_ops::apply(fixed, &back).is_ok_and(|applied| applied.graph() == original)
}

#[test]
fn typos_are_found_and_mended() {
    let (validator, mut counts) = (shop_validator(), BTreeMap::<_, [usize; 3]>::new());
    for document in files("corpus") {
        let original = Graph::try_from(document.clone()).unwrap();
        assert_eq!(validator.validate(&original).diagnostics(), []);
        for (class, mutant) in mutations(&document, &[], &mut 0) {
            let mutant = Graph::try_from(mutant).unwrap();
            let fixed = validator.fix(&mutant);
            let found = !fixed.ops().is_empty() || !fixed.report().diagnostics().is_empty();
            for row in [class, "total"] {
                let count = counts.entry(row).or_default();
                *count = [
                    count[0] + 1,
                    count[1] + usize::from(found),
                    count[2] + usize::from(is_mended(fixed.graph(), &original)),
                ];
            }
        }
    }
    counts.iter().for_each(|(class, [made, found, mended])| {
        println!("| {class} | {made} | {found} | {mended} |")
    });
    let [made, found, mended] = counts["total"];
    assert!(made >= 500 && found * 100 >= made * 95 && mended * 100 >= found * 90, "{counts:?}");
}
