use flowgraph::capability::ToolContract;
use flowgraph::{Limits, Value, read_document};
use flowgraph_validate::Validator;

pub(crate) fn yaml(text: &str) -> Value {
    read_document(text.as_bytes(), &Limits::default()).unwrap()
}

pub(crate) fn files(folder: &str) -> Vec<Value> {
    let entries =
        std::fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| yaml(&std::fs::read_to_string(path).unwrap())).collect()
}

pub(crate) fn with_catalog(contracts: &Value) -> Validator {
    let contract = |contract: &Value| ToolContract::from(contract.as_object().unwrap().clone());
    contracts
        .as_array()
        .map_or_else(Validator::new, |all| Validator::new().with_catalog(all.iter().map(contract)))
}

pub(crate) fn shop_validator() -> Validator {
    with_catalog(&yaml(include_str!("catalog.yaml")))
}
