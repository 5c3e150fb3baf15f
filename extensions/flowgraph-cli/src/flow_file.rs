//! A flow's file: its findings in place, and saving it again with nothing lost.

use crate::error::CliError;
use crate::locate::Index;
use crate::output::{Output, note, say};
use crate::{files, limits, render};
use flowgraph::{Diagnostic, Graph, Value, decode_text};
use flowgraph_exec::{Engine, Flow, InvalidGraph, StartError};
use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Finding the places in a file takes several times the memory of its graph, and time for each.
const MOST_INDEXED: u64 = 16 << 20;
const MOST_EXCERPTS: usize = 1000;

pub(crate) struct FlowFile {
    path: PathBuf,
    bytes: Vec<u8>,
    pub(crate) graph: Graph,
}

impl FlowFile {
    pub(crate) fn read(path: &Path) -> Result<Self, CliError> {
        let bytes = files::bytes(path)?;
        let graph = Graph::from_slice(&bytes, limits::get()).map_err(CliError::file(path))?;
        Ok(Self { path: path.into(), bytes, graph })
    }

    /// Shows people the findings, whether or not the flow compiles.
    pub(crate) fn compile(&self, engine: &Engine, output: Output) -> Result<Flow, StartError> {
        let flow = engine.compile(&self.graph);
        if !output.json {
            self.show(flow.as_ref().map_or_else(InvalidGraph::diagnostics, Flow::warnings));
        }
        Ok(flow?)
    }

    fn can_be_indexed(&self) -> bool {
        Value::from(self.graph.clone()).size() <= MOST_INDEXED
    }

    /// Prints findings about the graph, each with its line of the file unless either is huge.
    pub(crate) fn show(&self, diagnostics: &[Diagnostic]) {
        if !self.can_be_indexed() || diagnostics.len() > MOST_EXCERPTS {
            let line = |finding: &Diagnostic| finding.to_string().replace(char::is_control, " ");
            return diagnostics.iter().map(line).for_each(note);
        }
        let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        write!(
            std::io::stderr(),
            "{}",
            render::render(&self.path, &self.bytes, diagnostics, colour)
        )
        .unwrap_or_default();
    }

    /// Another graph in this file's language, and what of the file is lost in it.
    fn spell(&self, graph: &Graph) -> (String, Option<&'static str>) {
        let text = decode_text(&self.bytes).unwrap_or_default();
        let json = text.parse::<Value>().is_ok();
        let reads_back = |text: &String| {
            text.parse::<Graph>().is_ok_and(|read| read.to_json() == graph.to_json())
        };
        let (old, new) = (self.graph.clone().into(), graph.clone().into());
        let respelt = self.can_be_indexed().then(|| respelt(&text, &old, &new, json)).flatten();
        if let Some(text) = respelt.filter(reads_back) {
            return (text, None);
        }
        let (anew, lost) =
            if json { (graph.to_json(), None) } else { (graph.to_yaml(), extras(&text)) };
        (if text.contains("\r\n") { anew.replace('\n', "\r\n") } else { anew }, lost)
    }

    /// Prints another graph in this file's language, and gives the text.
    pub(crate) fn print(&self, graph: &Graph) -> String {
        let (text, lost) = self.spell(graph);
        say(text.trim_end());
        if let Some(lost) = lost {
            note(format_args!("the {lost} could not be kept"));
        }
        text
    }

    /// Replaces the file in one step, or prints the graph if it came from standard input. A YAML
    /// file whose comments or anchors cannot be kept is first copied.
    pub(crate) fn save(&mut self, graph: &Graph) -> Result<(), CliError> {
        if self.path == Path::new("-") {
            self.bytes = self.print(graph).into_bytes();
        } else if *graph != self.graph {
            let (text, lost) = self.spell(graph);
            let bytes = encoded_like(&self.bytes, &text);
            self.replace(&bytes, lost).map_err(CliError::file(&self.path))?;
            self.bytes = bytes;
        }
        self.graph = graph.clone();
        Ok(())
    }

    fn replace(&self, bytes: &[u8], lost: Option<&str>) -> std::io::Result<()> {
        let path = self.path.canonicalize()?;
        let mut copies = (1..).map(|number| path.with_added_extension(format!("{number}.bak")));
        if let Some((lost, copy)) = lost.zip(copies.find(|copy| !copy.exists())) {
            std::fs::copy(&path, &copy)?;
            note(format_args!("the {lost} could not be kept; they are in {}", copy.display()));
        }
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    }
}

/// What a YAML text may have that its graph does not.
fn extras(text: &str) -> Option<&'static str> {
    let mut words = text.split(|c: char| c.is_whitespace() || matches!(c, '[' | '{' | ','));
    let is_anchor = |word: &str| {
        word.strip_prefix('&').is_some_and(|name| !name.is_empty() && !name.starts_with('&'))
    };
    match (text.contains('#'), words.any(is_anchor)) {
        (true, true) => Some("comments and anchors"),
        (true, false) => Some("comments"),
        (false, true) => Some("anchors"),
        (false, false) => None,
    }
}

/// The text in the encoding of `old`, with a byte order mark if that has one.
fn encoded_like(old: &[u8], text: &str) -> Vec<u8> {
    let marked = matches!(old, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0xef, 0xbb, 0xbf, ..]);
    let text = [if marked { "\u{feff}" } else { "" }, text].concat();
    match old {
        [0xff, 0xfe, ..] | [_, 0, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] | [0, _, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into_bytes(),
    }
}

/// The text with only the changed keys and scalars replaced, if nothing else has changed.
fn respelt(text: &str, old: &Value, new: &Value, json: bool) -> Option<String> {
    let mut speller = Speller { text, index: Index::new(text), json, changes: Vec::new() };
    speller.compare(old, new, "")?;
    speller.changes.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done) = (String::new(), 0);
    for (range, spelling) in &speller.changes {
        result.extend([text.get(done..range.start)?, spelling]);
        done = range.end;
    }
    Some(result + text.get(done..)?)
}

struct Speller<'a> {
    text: &'a str,
    index: Index<'a>,
    json: bool,
    changes: Vec<(Range<usize>, String)>,
}

impl Speller<'_> {
    fn compare(&mut self, old: &Value, new: &Value, pointer: &str) -> Option<()> {
        match (old, new) {
            _ if old == new => {}
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for (at, (old, new)) in old.iter().zip(new).enumerate() {
                    self.compare(old, new, &format!("{pointer}/{at}"))?;
                }
            }
            (Value::Object(old), Value::Object(new)) if old.len() == new.len() => {
                for ((old_key, old), (new_key, new)) in old.iter().zip(new.iter()) {
                    let pointer =
                        format!("{pointer}/{}", old_key.replace('~', "~0").replace('/', "~1"));
                    if old_key != new_key {
                        self.replace(self.index.key(&pointer)?, &old_key.into(), &new_key.into())?;
                    }
                    self.compare(old, new, &pointer)?;
                }
            }
            _ if old.depth() == 0 => self.replace(self.index.value(pointer, None)?, old, new)?,
            _ => return None,
        }
        Some(())
    }

    /// Replaces only the words that differ, which keeps the quoting.
    fn replace(&mut self, range: Range<usize>, old: &Value, new: &Value) -> Option<()> {
        let written = self.text.get(range.clone())?;
        let spelling =
            match old.as_str().zip(new.as_str()).and_then(|(old, new)| reworded(written, old, new))
            {
                Some(spelling) => spelling,
                None if self.json || !written.contains('\n') => new.to_string(),
                None => return None,
            };
        self.changes.push((range, spelling));
        Some(())
    }
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.')
}

/// The runs of letters, digits, dots and `_`, and the runs between them.
fn runs(mut text: &str) -> Vec<&str> {
    let mut runs = Vec::new();
    while let Some(first) = text.chars().next() {
        let (run, rest) =
            text.split_at(text.find(|c| in_word(c) != in_word(first)).unwrap_or(text.len()));
        runs.push(run);
        text = rest;
    }
    runs
}

/// `written`, which spells `old`, as a spelling of `new`, if the two differ only in words.
fn reworded(written: &str, old: &str, new: &str) -> Option<String> {
    let (old, new) = (runs(old), runs(new));
    let mut words = HashMap::<_, Vec<_>>::new();
    for (old, new) in old.iter().zip(&new) {
        if old.starts_with(in_word) && new.starts_with(in_word) {
            words.entry(*old).or_default().push(*new);
        } else if old != new {
            return None;
        }
    }
    // From the end, because a comment after a block scalar's `|` may have the same words.
    let mut spelt = runs(written);
    for run in spelt.iter_mut().rev() {
        *run = words.get_mut(*run).and_then(Vec::pop).unwrap_or(run);
    }
    let complete = words.iter().all(|(old, left)| left.iter().all(|new| new == old));
    (complete && old.len() == new.len()).then(|| spelt.concat())
}
