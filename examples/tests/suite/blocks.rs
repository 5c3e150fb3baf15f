//! The manual's YAML and TOML examples.

use flowgraph::{Graph, GraphBuilder, Limits, Node, Value, read_document};
use flowgraph_connect::config::Config;
use flowgraph_exec::Engine;
use flowgraph_exec::mock::{Case, Mocks};
use std::error::Error;
use std::path::PathBuf;

type Checked = Result<(), Box<dyn Error>>;

struct Block {
    page: PathBuf,
    /// The word after the language, which says what a YAML block is if it is not a flow.
    label: String,
    text: String,
}

/// The last release's manual, which `.ci/release/test` names in place of today's.
fn released_docs() -> Option<PathBuf> {
    std::env::var_os("FLOWGRAPH_RELEASED_DOCS").map(PathBuf::from)
}

fn blocks(language: &str) -> Vec<Block> {
    let folder = released_docs().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs").into());
    let mut blocks = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let page = entry.unwrap().path();
        if page.extension().is_none_or(|ending| ending != "md") {
            continue;
        }
        let markdown = std::fs::read_to_string(&page).unwrap();
        for fenced in markdown.split("```").filter_map(|part| part.strip_prefix(language)) {
            let (label, text) = fenced.split_once('\n').unwrap();
            blocks.push(Block {
                page: page.clone(),
                label: label.trim().into(),
                text: text.into(),
            });
        }
    }
    blocks
}

fn check_each(language: &str, check: fn(&Block) -> Checked) {
    let blocks = blocks(language);
    assert!(blocks.len() >= 3, "only {} {language} blocks were found", blocks.len());
    for block in blocks {
        if let Err(error) = check(&block) {
            panic!("{}: {error}\n{}", block.page.display(), block.text);
        }
    }
}

fn check_flow(graph: &Graph) -> Checked {
    let flow = Engine::new().compile(graph)?;
    // A released flow may get new warnings.
    if released_docs().is_none() && !flow.warnings().is_empty() {
        return Err(format!("{:?}", flow.warnings()).into());
    }
    Ok(())
}

fn after_a_trigger(nodes: &Value) -> Graph {
    let nodes = nodes.elements().iter().map(|node| node.as_object().cloned().unwrap().into());
    let start = Graph::builder().node(Node::new("start", "trigger"));
    nodes.fold(start, GraphBuilder::then).build()
}

#[test]
fn every_yaml_block_works() {
    check_each("yaml", |block| {
        let document = read_document(block.text.as_bytes(), &Limits::default())?;
        match block.label.as_str() {
            "mocks" => {
                let _mocks = Mocks::try_from(&document)?;
            }
            "case" => {
                let case = Case::try_from(&document)?;
                futures::executor::block_on(case.check(&Engine::new()))?;
            }
            "nodes" => check_flow(&after_a_trigger(&document))?,
            _ => check_flow(&document.try_into()?)?,
        }
        Ok(())
    });
}

#[test]
fn every_toml_block_is_a_config_file() {
    check_each("toml", |block| {
        // Each variable gets a value of its own, since tokens must differ.
        Config::parse(block.text.as_bytes(), |name| Some(format!("the-value-of-{name}")))?;
        Ok(())
    });
}
