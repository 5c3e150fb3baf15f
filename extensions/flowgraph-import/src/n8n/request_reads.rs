//! What a workflow reads of a webhook's request that a flow does not get, or cannot trust.
//!
//! Expressions and code are searched as text, so that a read is found in what is not translated too.

use super::structure::Structure;
use super::workflow::{Source, Workflow};
use crate::draft::{DIFFERS, Draft, SETUP};
use crate::js::{self, Chunk};
use flowgraph::Value;
use flowgraph::trigger::is_credential_name;

/// A proxy sets these to the caller's address. Without one, the caller can.
const ADDRESSES: [&str; 5] =
    ["x-forwarded-for", "x-real-ip", "cf-connecting-ip", "true-client-ip", "forwarded"];
const OF_RESPONSES: [&str; 2] = ["set-cookie", "www-authenticate"];
const CODE_KEYS: [&str; 3] = ["jsCode", "functionCode", "pythonCode"];

pub(super) struct RequestRead {
    /// The node that reads, or whose sub-node does.
    pub(super) node: usize,
    field: String,
    pub(super) what: Read,
}

#[derive(PartialEq)]
pub(super) enum Read {
    /// A header or a query parameter that is taken for a credential.
    Credential(String),
    /// A header with the caller's address.
    Address(String),
    /// A header whose name is worked out in the run.
    Computed,
    AllHeaders,
}

/// What follows `headers` or `query`.
enum Access<'a> {
    Name(&'a str),
    Computed,
    Whole,
}

/// A text of a node that may read its data.
struct Snippet {
    node: usize,
    field: String,
    code: String,
}

/// The reads of all nodes that lie behind a webhook, one for each node at most.
pub(super) fn find(workflow: &Workflow, structure: &Structure) -> Vec<RequestRead> {
    let snippets = snippets(workflow, structure);
    let mut reads: Vec<_> = snippets.iter().map(|snippet| read_of(&snippet.code)).collect();
    // Once the headers have been copied, any later read of such a name may be of the copy.
    if reads.contains(&Some(Read::AllHeaders)) {
        for (read, snippet) in reads.iter_mut().zip(&snippets).filter(|(read, _)| read.is_none()) {
            *read = words(&snippet.code).filter(|word| is_header_name(word)).find_map(withheld);
        }
    }
    let mut found = Vec::new();
    for (read, Snippet { node, field, .. }) in reads.into_iter().zip(snippets) {
        if let Some(what) = read {
            found.push(RequestRead { node, field, what });
        }
    }
    found.sort_by_key(|read| (read.node, read.what == Read::AllHeaders));
    found.dedup_by_key(|read| read.node);
    found
}

pub(super) fn warn(workflow: &Workflow, reads: &[RequestRead], draft: &mut Draft) {
    let remedy = "let the trigger's `auth` check callers, and take this read out";
    for read in reads {
        let (code, message) = match &read.what {
            Read::Credential(name) => (
                SETUP,
                format!("a flow does not get the credential `{name}` of a request; {remedy}"),
            ),
            Read::Address(name) => (
                SETUP,
                format!("only a proxy sets `{name}` truthfully; put one in front, or {remedy}"),
            ),
            Read::Computed => (
                SETUP,
                format!("a flow gets no header that holds a credential; if this is one, {remedy}"),
            ),
            Read::AllHeaders => (DIFFERS, "the headers that hold credentials are left out".into()),
        };
        draft.needs_edit |= code == SETUP;
        draft.warn(code, &workflow.nodes[read.node].id, &read.field, message);
    }
}

fn snippets(workflow: &Workflow, structure: &Structure) -> Vec<Snippet> {
    let nodes = &workflow.nodes;
    let is_webhook = |at: &usize| nodes[*at].kind == "webhook" && !nodes[*at].is_disabled();
    let webhooks: Vec<_> = (0..nodes.len()).filter(is_webhook).collect();
    let mut all = Vec::new();
    for (at, source) in nodes.iter().enumerate().filter(|(_, source)| !source.is_disabled()) {
        let node = workflow.root(at);
        if !webhooks.iter().any(|webhook| structure.precedes(*webhook, node)) {
            continue;
        }
        let mut texts = Vec::new();
        collect(&source.value["parameters"], "parameters", &mut texts);
        // Right behind a request, the item's own headers are those of the response.
        if structure.entries(node).all(|wire| replaces_items(&nodes[wire.from])) {
            texts.retain(|(_, code)| ["$(", "$node", "$items("].iter().any(|it| code.contains(it)));
        }
        all.extend(texts.into_iter().map(|(field, code)| Snippet { node, field, code }));
    }
    all
}

fn replaces_items(source: &Source) -> bool {
    source.kind == "httpRequest" && !source.is_disabled() && source.value["onError"].is_null()
}

/// Adds each expression, code and field name, with its path.
fn collect(value: &Value, path: &str, texts: &mut Vec<(String, String)>) {
    for (key, member) in value.members() {
        collect(member, &format!("{path}.{key}"), texts);
    }
    for (at, element) in value.elements().iter().enumerate() {
        collect(element, &format!("{path}.{at}"), texts);
    }
    let Some(text) = value.as_str() else { return };
    if CODE_KEYS.iter().any(|key| path.ends_with(key)) {
        texts.push((path.into(), text.into()));
    } else if let Some(source) = text.strip_prefix('=') {
        for chunk in js::chunks(source) {
            if let Chunk::Code(code) = chunk {
                texts.push((path.into(), code.into()));
            }
        }
    } else if let Some((part @ ("headers" | "query"), name)) = text.split_once('.') {
        texts.push((path.into(), format!("$json.{part}['{name}']")));
    }
}

fn read_of(code: &str) -> Option<Read> {
    let mut harmless = None;
    let mut takes_whole = false;
    for part in ["headers", "query"] {
        for (at, _) in code.match_indices(part) {
            match access(&code[..at], &code[at + part.len()..]) {
                Some(Access::Name(name)) if withheld(name).is_some() => return withheld(name),
                Some(Access::Computed) if part == "headers" => return Some(Read::Computed),
                Some(Access::Computed | Access::Whole) => {
                    takes_whole = true;
                    if part == "headers" {
                        harmless = Some(Read::AllHeaders);
                    }
                }
                _ => {}
            }
        }
    }
    if !takes_whole {
        return None;
    }
    words(code).filter(|word| *word != "key").find_map(withheld).or(harmless)
}

/// How the member between these two texts is used, if it is a member of an item.
fn access<'a>(before: &str, after: &'a str) -> Option<Access<'a>> {
    const QUOTES: [char; 3] = ['\'', '"', '`'];
    if after.starts_with(in_identifier) || before.ends_with(in_identifier) {
        return None;
    }
    let in_brackets = before.strip_suffix(QUOTES).and_then(|rest| rest.strip_suffix('['));
    let (owner, after) = match (before.strip_suffix('.'), in_brackets) {
        (Some(owner), _) => (owner, after),
        (_, Some(owner)) => (owner, after.strip_prefix(QUOTES)?.strip_prefix(']')?),
        _ => return is_destructured(after).then_some(Access::Whole),
    };
    if owner.trim_end_matches(['?', '.', ']', '\'', '"']).ends_with("body") {
        return None;
    }
    let after = after.trim_start();
    let member = after.strip_prefix("?.").or(after.strip_prefix('.'));
    if let Some(key) = member.unwrap_or(after).strip_prefix('[') {
        let literal = key.trim_start().strip_prefix(QUOTES).and_then(|it| it.split_once(QUOTES));
        return Some(match literal {
            Some((name, rest)) if rest.trim_start().starts_with(']') && !name.contains("${") => {
                Access::Name(name)
            }
            _ => Access::Computed,
        });
    }
    let Some(member) = member else { return Some(Access::Whole) };
    let (name, rest) = member.split_at(member.find(|c| !in_identifier(c)).unwrap_or(member.len()));
    Some(if rest.starts_with('(') { Access::Whole } else { Access::Name(name) })
}

/// Whether a name stands in a pattern such as `const {headers, body} = item`.
fn is_destructured(after: &str) -> bool {
    const LONGEST_PATTERN: usize = 200;
    let near = &after[..after.floor_char_boundary(LONGEST_PATTERN)];
    let is_in_list = near.trim_start().starts_with([',', '}', ':', '=']);
    let statement = near.split(';').next().unwrap_or_default();
    is_in_list && statement.split('}').skip(1).any(|rest| rest.trim_start().starts_with('='))
}

fn in_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c| !in_identifier(c) && c != '-')
}

fn is_header_name(word: &str) -> bool {
    word.contains('-') || ["authorization", "cookie"].iter().any(|it| word.eq_ignore_ascii_case(it))
}

fn withheld(name: &str) -> Option<Read> {
    const LONGEST_NAME: usize = 64;
    let lower = name.to_ascii_lowercase();
    if name.len() > LONGEST_NAME || OF_RESPONSES.contains(&lower.as_str()) {
        None
    } else if ADDRESSES.contains(&lower.as_str()) {
        Some(Read::Address(name.into()))
    } else {
        is_credential_name(name).then(|| Read::Credential(name.into()))
    }
}
