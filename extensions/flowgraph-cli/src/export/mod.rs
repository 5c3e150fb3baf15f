//! The files of an exported service.

mod needs;
mod plugins;
mod source;

pub(crate) use plugins::PluginPart;
pub(crate) use source::Source;

use crate::error::CliError;
use flowgraph::capability::Connection;
use flowgraph::{Graph, Value, value};
use flowgraph_validate::analysis::{Model, NodeModel};
use needs::Needs;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const TEMPLATES: [(&str, &str); 6] = [
    ("Cargo.toml", include_str!("templates/manifest.txt")),
    ("src/main.rs", include_str!("templates/main.txt")),
    ("README.md", include_str!("templates/readme.txt")),
    ("Dockerfile", include_str!("templates/docker.txt")),
    (".gitignore", IGNORED),
    (".dockerignore", IGNORED),
];
const IGNORED: &str = "/target\n.env\n*.db*\n";

pub(crate) struct Project {
    pub(crate) id: String,
    pub(crate) graph: Graph,
    pub(crate) sub_flows: BTreeMap<String, Graph>,
    /// The flow and all its sub-flows, as the validator has read them.
    pub(crate) models: Vec<Model>,
    pub(crate) connections: Vec<Connection>,
    pub(crate) plugin_parts: BTreeSet<PluginPart>,
    pub(crate) require_approval: bool,
    pub(crate) source: Source,
}

impl Project {
    fn nodes(&self) -> impl Iterator<Item = &NodeModel> {
        self.models.iter().flat_map(|model| &model.nodes)
    }

    /// The folder gets all files or none.
    pub(crate) fn write(&self, dir: &Path) -> Result<(), CliError> {
        let files = self.files()?;
        let write = || {
            std::fs::create_dir_all(dir)?;
            let staging = tempfile::tempdir_in(dir)?;
            std::fs::create_dir(staging.path().join("src"))?;
            files
                .iter()
                .try_for_each(|(name, text)| std::fs::write(staging.path().join(name), text))?;
            self.source.copy_to(staging.path())?;
            std::fs::read_dir(staging.path())?
                .collect::<Result<Vec<_>, _>>()?
                .iter()
                .try_for_each(|it| std::fs::rename(it.path(), dir.join(it.file_name())))
        };
        write().map_err(CliError::file(dir))
    }

    fn files(&self) -> Result<Vec<(&'static str, String)>, CliError> {
        // The id goes into Rust, TOML, a URL and commands as it is.
        let is_plain = self.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !is_plain
            || !self.id.starts_with(|c: char| c.is_ascii_alphanumeric())
            || self.id.len() > 50
        {
            return Err(CliError::Usage(
                "name the flow's file with up to 50 letters, digits, `-` and `_`".into(),
            ));
        }
        let needs = Needs::of(self);
        let dependency = |(name, features): (&str, &[&str])| {
            let features = if features.is_empty() {
                String::new()
            } else {
                format!(", features = {}", value!(features))
            };
            format!("{name} = {{ {}{features} }}\n", self.source.of(name))
        };
        let features = Vec::from_iter(needs.features.iter().copied());
        let crates: [(_, &[&str]); 6] = [
            ("flowgraph", &[]),
            ("flowgraph-exec", &[]),
            ("flowgraph-host", &[]),
            ("flowgraph-server", &[]),
            ("flowgraph-setup", &features),
            ("flowgraph-store", &["encryption", "postgres", "sqlite"]),
        ];
        let inputs =
            needs.inputs.iter().map(|(name, variable)| format!("({name:?}, {variable:?})"));
        let slots = [
            ("@ID@", self.id.clone()),
            ("@PACKAGE@", format!("flow-{}", self.id.to_lowercase().replace('.', "-"))),
            ("@REQUIRE_APPROVAL@", self.require_approval.to_string()),
            ("@PYTHON@", if needs.has_python { " python3" } else { "" }.into()),
            ("@ROUTES@", needs.routes.concat()),
            ("@DEPENDENCIES@", crates.map(dependency).concat()),
            ("@PLUGINS@", plugins::readme(&self.plugin_parts)),
            ("@PLUGIN_COMMENTS@", plugins::comments(&self.plugin_parts)),
            ("@INPUTS@", inputs.collect::<Vec<_>>().join(", ")),
        ];
        let fill = |(name, text): (_, &str)| {
            (name, slots.iter().fold(text.to_owned(), |all, (slot, with)| all.replace(slot, with)))
        };
        let sub_flows =
            Value::from(self.sub_flows.clone().into_iter().collect::<flowgraph::Object>());
        let own = [
            ("src/flow.json", self.graph.to_json()),
            ("src/sub_flows.json", format!("{sub_flows:#}\n")),
            ("flowgraph.toml", needs.config),
            (".env.example", needs.environment),
        ];
        Ok(TEMPLATES.map(fill).into_iter().chain(own).collect())
    }
}
