//! What a flow needs of its service: connectors, their config, and the variables of that.

use super::Project;
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use flowgraph::{Graph, Node, Value};
use std::collections::BTreeSet;

const CONFIG_START: &str =
    "# `${NAME}` stands for an environment variable. See .env.example.\nformat = 1\n";

#[derive(Default)]
pub(super) struct Needs {
    /// Those of `flowgraph-setup`.
    pub(super) features: BTreeSet<&'static str>,
    pub(super) config: String,
    pub(super) environment: String,
    /// Each declared input, with its variable.
    pub(super) inputs: Vec<(String, String)>,
    /// Rows of the README's table.
    pub(super) routes: Vec<String>,
    pub(super) has_python: bool,
    variables: BTreeSet<String>,
}

impl Needs {
    pub(super) fn of(project: &Project) -> Self {
        let mut needs = Self {
            config: CONFIG_START.into(),
            environment: include_str!("templates/environment.txt").into(),
            ..Self::default()
        };
        let all = project.nodes().filter_map(|node| node.value.as_object().cloned());
        let all: Vec<_> = all.map(Node::from).collect();
        needs.add_inputs(&project.graph);
        needs.add_models(project, &all);
        needs.add_code(&all);
        needs.add_connections(project, &all);
        // `Graph::triggers` would leave out one whose key calls a plugin's function.
        let is_webhook = |node: &Node| {
            let is_on = node.kind() == "trigger" && node.as_object()["disabled"] != true;
            is_on && node.config()["on"] == "webhook"
        };
        for (at, hook) in project.graph.nodes().filter(is_webhook).enumerate() {
            let own = if at == 0 { String::new() } else { format!("/{}", hook.id()) };
            let auth = hook.config()["auth"].as_str().unwrap_or("none");
            needs.routes.insert(
                at,
                format!(
                    "| `POST /hooks/{}{own}` | Starts a run; its `auth` is `{auth}` |\n",
                    project.id
                ),
            );
        }
        needs
    }

    /// Lists a variable under a name that no other has, and gives that.
    fn variable(&mut self, name: &str, about: &str, is_optional: bool) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
        let mut name: String = name.chars().map(plain).collect();
        while !self.variables.insert(name.clone()) {
            name.push('_');
        }
        let off = if is_optional { "# " } else { "" };
        self.environment +=
            &format!("\n# {}\n{off}{name}=\n", about.replace(char::is_control, " "));
        name
    }

    /// Adds a table whose values are variables, each given as its key, its name and what it is.
    fn table(&mut self, name: &str, keys: &[(&str, &str, &str)]) {
        self.config += &format!("\n[{name}]\n");
        for (key, variable, about) in keys {
            let variable = self.variable(variable, about, false);
            self.config += &format!("{key} = \"${{{variable}}}\"\n");
        }
    }

    fn add_inputs(&mut self, graph: &Graph) {
        for (name, input) in graph.as_object()["inputs"].members() {
            let about = format!(
                "The input `{name}`. {}",
                input["description"].as_str().unwrap_or_default()
            );
            let variable = self.variable(
                &format!("INPUT_{name}"),
                about.trim(),
                input.get("default").is_some(),
            );
            self.inputs.push((name.to_string(), variable));
        }
    }

    fn add_models(&mut self, project: &Project, all: &[Node]) {
        let graphs = [&project.graph].into_iter().chain(project.sub_flows.values());
        let profiles: Vec<_> =
            graphs.flat_map(|graph| graph.as_object()["settings"]["profiles"].members()).collect();
        let asks = |node: &&Node| {
            node.kind() == "agent"
                || node.kind() == "output_parser" && node.config()["repair"] == true
        };
        let provider = |node: &Node| {
            let profile =
                profiles.iter().find(|(name, _)| node.config()["profile"] == name.as_str());
            let model = node.config()["model"].as_str().or_else(|| profile?.1["model"].as_str());
            model?.split_once('/').map(|(provider, _)| provider.to_owned())
        };
        let used: BTreeSet<_> = all.iter().filter(asks).map(provider).collect();
        self.features.extend((!used.is_empty()).then_some("models"));
        if used.contains(&None) {
            let model = self.variable("MODEL_NAME", "The model, such as gpt-4.1-mini.", false);
            self.config += &format!("\n[models]\ndefault = \"main/${{{model}}}\"\n");
        }
        for name in used.iter().map(|it| it.as_deref().unwrap_or("main")).collect::<BTreeSet<_>>() {
            let stem = if name == "main" { "MODEL".into() } else { format!("MODEL_{name}") };
            self.table(
                &format!("models.providers.{}", Value::from(name)),
                &[
                    (
                        "kind",
                        &format!("{stem}_PROVIDER"),
                        "Such as openai, anthropic, gemini or openai_compatible.",
                    ),
                    ("base_url", &format!("{stem}_URL"), "Such as https://api.openai.com/v1."),
                    ("api_key", &format!("{stem}_KEY"), "The provider's key."),
                ],
            );
        }
    }

    fn add_code(&mut self, all: &[Node]) {
        let languages: BTreeSet<_> = all
            .iter()
            .filter(|it| it.kind() == "code")
            .map(|it| it.config()["language"].as_str().unwrap_or("javascript"))
            .collect();
        self.features.extend(
            languages.iter().map(|it| if *it == "javascript" { "javascript" } else { "process" }),
        );
        self.has_python = languages.contains("python");
        let programs = [("python", "python3"), ("shell", "sh")]
            .into_iter()
            .filter(|(it, _)| languages.contains(it));
        let lines: String =
            programs.map(|(language, program)| format!("{language} = \"{program}\"\n")).collect();
        self.config.extend((!lines.is_empty()).then(|| format!("\n[code]\n{lines}")));
    }

    fn add_connections(&mut self, project: &Project, all: &[Node]) {
        let quoted = |name: &str| Value::from(name).to_string();
        for connection in &project.connections {
            let (name, key) = (connection.name(), quoted(connection.name()));
            if connection.toolkit() == Some(WEBHOOK_TOOLKIT) {
                let about = "The secret with which callers of the webhook prove themselves.";
                self.table(
                    &format!("connections.webhook.{key}"),
                    &[("secret", &format!("WEBHOOK_{name}_SECRET"), about)],
                );
            } else if connection.toolkit() == Some("http") {
                self.table(
                    &format!("connections.http.{key}"),
                    &[("bearer", &format!("HTTP_{name}_TOKEN"), "A bearer token.")],
                );
                let host = self.variable(
                    &format!("HTTP_{name}_HOST"),
                    "The host that may get that token.",
                    false,
                );
                self.config += &format!("hosts = [\"${{{host}}}\"]\n");
            }
        }
        let (mut slack, mut gmail, mut others) = (BTreeSet::new(), BTreeSet::new(), false);
        let mut has_questions = false;
        for node in project.nodes() {
            let config = &node.value["config"];
            let named = config["tools"]
                .elements()
                .iter()
                .chain(config["toolkits"].elements())
                .chain([&config["tool"]]);
            let named = named.filter_map(|it| it.as_str().or(it["tool"].as_str()));
            for (key, tool) in named.map(|tool| ("config", tool)).chain(node.tools()) {
                let connection = node.value[key]["connection"].as_str();
                match tool {
                    "slack" | "slack_post_message" => _ = slack.insert(connection),
                    "gmail" | "gmail_send" => _ = gmail.insert(connection),
                    "ask_user" => has_questions = true,
                    _ => others = true,
                }
            }
        }
        let asks = |node: &Node| {
            let grants = node.config()["tools"].elements().iter().map(|grant| &grant["approval"]);
            let mut modes =
                grants.chain([&node.as_object()["approval"]]).filter_map(|it| it.as_str());
            node.kind() == "approval" || modes.any(|mode| !matches!(mode, "auto" | "read_only"))
        };
        let asks = project.require_approval || has_questions || all.iter().any(asks);
        let slack = names(slack.into_iter().chain(asks.then_some(None)).collect());
        for (at, name) in slack.iter().enumerate() {
            let about = "A Slack bot token with the scopes chat:write and channels:history.";
            self.table(
                &format!("connections.slack.{}", quoted(name)),
                &[("token", &format!("SLACK_{name}_TOKEN"), about)],
            );
            self.config += if at == 0 { "default = true\n" } else { "" };
        }
        if let Some(name) = slack.first().filter(|_| asks) {
            let channel =
                ("channel", "SLACK_CHANNEL", "The id of the channel that gets the approvals.");
            self.table(
                "approvals.slack",
                &[
                    channel,
                    ("signing_secret", "SLACK_SIGNING_SECRET", "The Slack app's signing secret."),
                ],
            );
            let about = "The id of the Slack user who may answer. Add others to flowgraph.toml.";
            let user = self.variable("SLACK_USER", about, false);
            self.config += &format!("connection = {}\nusers = [\"${{{user}}}\"]\n", quoted(name));
            self.routes.push("| `POST /slack/actions` | Takes the clicks on approvals. Make it the Slack app's interactivity URL |\n".into());
        }
        for (at, name) in names(gmail).into_iter().enumerate() {
            self.features.insert("gmail");
            let keys = ["client_id", "client_secret", "refresh_token"]
                .map(|key| (key, format!("GMAIL_{name}_{key}")));
            self.table(
                &format!("connections.gmail.{}", quoted(name)),
                &keys.each_ref().map(|(key, it)| (*key, &**it, "Of Gmail's OAuth client.")),
            );
            self.config += if at == 0 { "default = true\n" } else { "" };
        }
        if others {
            self.features.insert("mcp");
            self.config += "\n# The flow names further tools. Add the MCP servers that have them, or add them in src/main.rs.\n# [mcp.tools]\n# url = \"https://tools.example/mcp\"\n";
        }
    }
}

/// The connections that are named; if only nameless calls need one, it is `main`.
fn names(used: BTreeSet<Option<&str>>) -> Vec<&str> {
    let named: Vec<_> = used.iter().flatten().copied().collect();
    if named.is_empty() && !used.is_empty() { vec!["main"] } else { named }
}
