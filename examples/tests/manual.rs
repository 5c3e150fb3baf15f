//! Checks the YAML examples of the manual. The word after `yaml` says what a block is, if not a flow.
#![cfg(test)]

use flowgraph::{Graph, GraphBuilder, Limits, Node, read_document};
use flowgraph_exec::Engine;
use flowgraph_exec::mock::{Case, Mocks};

#[test]
fn every_yaml_block_works() {
    let mut checked = 0;
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs")).unwrap() {
        let text = std::fs::read_to_string(page.unwrap().path()).unwrap_or_default();
        for block in text.split("```").filter_map(|block| block.strip_prefix("yaml")) {
            let (what, yaml) = block.split_once('\n').unwrap();
            let document = read_document(yaml.as_bytes(), &Limits::default()).unwrap();
            match what.trim() {
                "mocks" => drop(Mocks::try_from(&document).unwrap()),
                "nodes" => {
                    let nodes = document
                        .elements()
                        .iter()
                        .map(|node| node.as_object().cloned().unwrap().into());
                    let graph = nodes.fold(
                        Graph::builder().node(Node::new("start", "trigger")),
                        GraphBuilder::then,
                    );
                    assert_eq!(Engine::new().compile(&graph.build()).unwrap().warnings(), []);
                }
                "case" => futures::executor::block_on(
                    Case::try_from(&document).unwrap().check(&Engine::new()),
                )
                .unwrap(),
                _ => assert_eq!(
                    Engine::new().compile(&document.try_into().unwrap()).unwrap().warnings(),
                    []
                ),
            }
            checked += 1;
        }
    }
    assert!(checked >= 3);
}

#[test]
fn the_generated_pages_are_current() {
    let pages = [
        ("kinds.md", flowgraph::contract::reference_page()),
        ("guide.md", flowgraph::contract::authoring_guide()),
        ("flow.schema.json", format!("{:#}\n", flowgraph::contract::flow_schema())),
        ("codes.md", flowgraph_validate::reference_page()),
    ];
    for (name, text) in pages {
        let path = format!("{}/../docs/{name}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("FLOWGRAPH_BLESS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == text,
            "{name} has drifted; set FLOWGRAPH_BLESS to write it"
        );
    }
    assert!(flowgraph::contract::authoring_guide().split_whitespace().count() < 1500);
}

#[test]
fn every_link_leads_somewhere() {
    let root = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
    let anchor = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    for page in pages.chain([root.join("README.md")]) {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || readme.contains(&format!("docs/{name}")),
            "{name} is not listed"
        );
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = page.with_file_name(if file.is_empty() { name } else { file });
            assert!(target.exists(), "{name}: {link}");
            let text = std::fs::read_to_string(target).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#'));
            assert!(part.is_empty() || headings.any(|line| anchor(line) == part), "{name}: {link}");
        }
    }
}
