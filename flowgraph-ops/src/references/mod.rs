//! Finding and rewriting the ids that a node's bindings read.

mod scan;

use crate::draft::{Write, write};
use crate::node::{kind, role};
use crate::pointer;
use flowgraph::node::{Library, Path, Piece, Problem, Program, Reader, Role, Syntax, split};
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::HashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// Keys that hold no binding in any known kind, and so probably none in a misspelt one.
const LITERAL_KEYS: [&str; 4] = ["source", "graph", "schema", "output_schema"];

/// The key of an agent's config that holds a bare id, and the path of the one in a flow's settings.
const CONTINUE_FROM: &str = "continue_from";
pub(crate) const PLANNER: [&str; 2] = ["settings", "planner"];

/// Ids with their bytes.
type Spans = Vec<(Text, Range<usize>)>;

/// A string of a config that reads nodes.
pub(crate) struct Mention {
    /// From the node, so it starts with `config`.
    pub(crate) path: Path,
    source: Text,
    /// In source order.
    spans: Spans,
}

impl Mention {
    pub(crate) fn ids(&self) -> impl Iterator<Item = &Text> {
        self.spans.iter().map(|(id, _)| id)
    }

    /// The string with the ids that `rename` knows replaced, if there are any.
    pub(crate) fn rewrite<'a>(&self, rename: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        let (mut text, mut done) = (String::new(), 0);
        for (id, span) in &self.spans {
            // A bare `nodes.x` is listed twice, and its second span starts before `done`.
            if let (Some(new), Some(before)) = (rename(id), self.source.get(done..span.start)) {
                text.extend([before, new]);
                done = span.end;
            }
        }
        (done > 0).then_some(text + self.source.get(done..)?)
    }
}

/// A quick test that is false only if no string in `value` can read one of `ids`.
pub(crate) fn may_mention(value: &Value, ids: &[&str]) -> bool {
    match value {
        Value::String(text) => {
            text.contains("nodes")
                && (ids.iter().any(|id| text.contains(id)) || text.contains('\\'))
        }
        Value::Array(elements) => elements.iter().any(|element| may_mention(element, ids)),
        Value::Object(members) => {
            members.contains_key(CONTINUE_FROM)
                || members.values().any(|member| may_mention(member, ids))
        }
        _ => false,
    }
}

/// Finds references in the nodes of one flow.
pub(crate) struct References {
    vocabulary: Vocabulary,
    /// The flow's functions. A program that calls one does not compile without them.
    library: Option<Arc<Library>>,
}

impl References {
    /// For the flow that has these settings.
    pub(crate) fn new(vocabulary: &Vocabulary, settings: &Value) -> Self {
        let reader = Reader::of_flow(vocabulary, settings);
        Self { vocabulary: vocabulary.clone(), library: reader.library }
    }

    /// The strings of a node that name nodes.
    pub(crate) fn mentions(&self, node: &Value) -> Vec<Mention> {
        let config = &node["config"];
        if !may_mention(config, &[""]) && !may_mention(&node["undo"], &[""]) {
            return Vec::new();
        }
        let mention = |path: Path| {
            let source = path.find(node).as_text().filter(|text| text.contains("nodes"))?.clone();
            Some(Mention { spans: self.in_binding(&source), source, path })
        };
        let mut mentions: Vec<_> = self.bindings(node).into_iter().filter_map(mention).collect();
        if let Some(id) = config[CONTINUE_FROM]
            .as_text()
            .filter(|_| role(&self.vocabulary, node) == Some(Role::Agent))
        {
            let path = Path::of("config").join(CONTINUE_FROM);
            mentions.push(Mention {
                path,
                source: id.clone(),
                spans: vec![(id.clone(), 0..id.len())],
            });
        }
        mentions
    }

    /// The node with its references renamed, all at once. Its own id stays.
    pub(crate) fn relabel<'a>(
        &self,
        node: &Value,
        rename: impl Fn(&str) -> Option<&'a str>,
    ) -> Value {
        let mut result = node.clone();
        for mention in self.mentions(node) {
            if let Some(source) = mention.rewrite(&rename) {
                // The path was found in this very node, so the write cannot fail.
                let _ = write(&mut result, &pointer::steps(&mention.path), Write::set(source));
            }
        }
        result
    }

    /// The places in a node that hold a binding, whether or not it compiles.
    fn bindings(&self, node: &Value) -> BTreeSet<Path> {
        let config = &node["config"];
        let mut paths = BTreeSet::new();
        if let Some(kind) = kind(&self.vocabulary, node) {
            let mut reader = Reader::default();
            reader.library = self.library.clone();
            reader.within("config", |reader| (kind.read)(config, reader));
            paths.extend(reader.expressions.iter().map(|expression| expression.path.clone()));
            let broken =
                reader.faults.into_iter().filter(|f| matches!(f.problem, Problem::Syntax(_)));
            paths.extend(broken.map(|fault| fault.path));
        } else {
            for (key, value) in config.members() {
                if !LITERAL_KEYS.contains(&key.as_str()) {
                    strings(value, Path::of("config").join(key), &mut paths);
                }
            }
        }
        for (key, value) in node["undo"].members() {
            if !matches!(key.as_str(), "tool" | "connection") {
                strings(value, Path::of("undo").join(key), &mut paths);
            }
        }
        paths
    }

    fn in_binding(&self, source: &str) -> Spans {
        let in_range = |range: Range<usize>| {
            let shift = move |span: Range<usize>| span.start + range.start..span.end + range.start;
            let spans = self.in_program(source.get(range).unwrap_or_default());
            spans.into_iter().map(move |(id, span)| (id, shift(span)))
        };
        match split(source) {
            Ok(Syntax::Plain) => Vec::new(),
            Ok(Syntax::Program) => in_range(1..source.len()).collect(),
            Ok(Syntax::Template(pieces)) => {
                let program =
                    |piece| if let Piece::Program(range) = piece { Some(range) } else { None };
                pieces.into_iter().filter_map(program).flat_map(in_range).collect()
            }
            // A part that is never closed runs to the end, and what comes before it is whole.
            Err(error) => {
                let before =
                    source.get(..error.span.start).filter(|text| text.len() < source.len());
                let before = before.map(|text| self.in_binding(text)).unwrap_or_default();
                before.into_iter().chain(in_range(error.span.end..source.len())).collect()
            }
        }
    }

    fn in_program(&self, source: &str) -> Spans {
        let Ok(program) = Program::compile_with(source, self.library.as_ref()) else {
            return scan::ids(source);
        };
        let references = program.references().iter();
        references
            .filter_map(|found| Some((found.name.node()?.clone(), found.span.clone())))
            .collect()
    }
}

/// The flow with its ids, edges and references renamed, all at once.
pub(crate) fn relabel_flow(
    vocabulary: &Vocabulary,
    flow: &Object,
    names: &HashMap<Text, Text>,
) -> Object {
    let mut flow = flow.clone();
    if names.is_empty() {
        return flow;
    }
    let references = References::new(vocabulary, &flow["settings"]);
    let rename = |id: &str| names.get(id).map(Text::as_str);
    let set = |mut item: Value, key: &str| {
        if let (Some(new), Value::Object(members)) =
            (item[key].as_str().and_then(rename), &mut item)
        {
            members.insert(key, new);
        }
        item
    };
    if let Some(nodes) = flow["nodes"].as_array() {
        let nodes = nodes.iter().map(|node| set(references.relabel(node, rename), "id"));
        flow.insert("nodes", nodes.collect::<Value>());
    }
    if let Some(edges) = flow["edges"].as_array() {
        let edges = edges.iter().map(|edge| set(set(edge.clone(), "from"), "to"));
        flow.insert("edges", edges.collect::<Value>());
    }
    let [settings, planner] = PLANNER;
    flow.update(settings, |all| *all = set(std::mem::take(all), planner));
    flow
}

fn strings(value: &Value, path: Path, found: &mut BTreeSet<Path>) {
    value.members().for_each(|(key, member)| strings(member, path.join(key), found));
    value
        .elements()
        .iter()
        .enumerate()
        .for_each(|(at, inner)| strings(inner, path.join(at), found));
    if value.as_str().is_some() {
        found.insert(path);
    }
}
