//! `list-public-api FILE` prints one public item a line, from rustdoc's JSON.

use std::collections::HashSet;

/// The private modules behind `flowgraph::internal`.
const INTERNAL: [&str; 5] = ["binding", "config", "expr", "kinds", "shape"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("give the JSON file of a crate")?;
    let api = public_api::Builder::from_rustdoc_json(file)
        .omit_blanket_impls(true)
        .omit_auto_trait_impls(true)
        .omit_auto_derived_impls(true)
        .build()?;
    let is_internal = |line: String| {
        let names = |module: &&str| line.contains(&format!("flowgraph::{module}::"));
        line.starts_with("impl") && INTERNAL.iter().any(names)
    };
    let hidden = api.items().filter(|item| is_internal(item.to_string()));
    let hidden: HashSet<_> = hidden.map(|item| item.id()).collect();
    let shown = |id| !hidden.contains(&id);
    for item in api.items().filter(|item| shown(item.id()) && item.parent_id().is_none_or(shown)) {
        println!("{item}");
    }
    Ok(())
}
