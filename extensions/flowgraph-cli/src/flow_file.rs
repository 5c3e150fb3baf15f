//! A flow's file: its findings in place, and saving it again with nothing lost.

use crate::error::CliError;
use crate::locate::Index;
use crate::output::{note, say};
use crate::{files, render};
use flowgraph::{Diagnostic, Graph, Limits, Value, decode_text};
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(crate) struct FlowFile {
    path: PathBuf,
    bytes: Vec<u8>,
    pub(crate) graph: Graph,
}

impl FlowFile {
    pub(crate) fn read(path: &Path) -> Result<Self, CliError> {
        let bytes = files::bytes(path)?;
        let graph = Graph::from_slice(&bytes, &Limits::default()).map_err(CliError::file(path))?;
        Ok(Self { path: path.into(), bytes, graph })
    }

    /// Prints findings about the graph, each with its line of the file.
    pub(crate) fn show(&self, diagnostics: &[Diagnostic]) {
        let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        write!(
            std::io::stderr(),
            "{}",
            render::render(&self.path, &self.bytes, diagnostics, colour)
        )
        .unwrap_or_default();
    }

    /// Another graph in this file's language, and whether the file's own spelling was kept.
    pub(crate) fn spell(&self, graph: &Graph) -> (String, bool) {
        let text = decode_text(&self.bytes).unwrap_or_default();
        let json = text.parse::<Value>().is_ok();
        let reads_back = |text: &String| {
            text.parse::<Graph>().is_ok_and(|read| read.to_json() == graph.to_json())
        };
        match respelt(&text, &self.graph.clone().into(), &graph.clone().into(), json)
            .filter(reads_back)
        {
            Some(text) => (text, true),
            None if json => (graph.to_json(), true),
            None => (graph.to_yaml(), !text.contains('#')),
        }
    }

    /// Replaces the file in one step, or prints the graph if it came from standard input. A YAML
    /// file whose comments cannot be kept is first copied.
    pub(crate) fn save(&mut self, graph: &Graph) -> Result<(), CliError> {
        let (text, lossless) = self.spell(graph);
        if self.path == Path::new("-") {
            say(text.trim_end());
        } else if *graph == self.graph {
            return Ok(());
        } else {
            self.replace(&text, lossless).map_err(CliError::file(&self.path))?;
        }
        (self.bytes, self.graph) = (text.into_bytes(), graph.clone());
        Ok(())
    }

    fn replace(&self, text: &str, lossless: bool) -> std::io::Result<()> {
        let path = self.path.canonicalize()?;
        let mut copies = (1..).map(|number| path.with_added_extension(format!("{number}.bak")));
        if let Some(copy) = copies.find(|copy| !copy.exists()).filter(|_| !lossless) {
            std::fs::copy(&path, &copy)?;
            note(format_args!("the comments could not be kept; they are in {}", copy.display()));
        }
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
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

    /// Replaces only the words that differ where they occur once, which keeps the quoting.
    fn replace(&mut self, range: Range<usize>, old: &Value, new: &Value) -> Option<()> {
        let written = self.text.get(range.clone())?;
        let word = old.as_str().zip(new.as_str()).and_then(|(old, new)| changed_word(old, new));
        let spelling = match word.filter(|(old, _)| written.matches(old).count() == 1) {
            Some((old, new)) => written.replace(old, new),
            None if self.json || !written.contains('\n') => new.to_string(),
            None => return None,
        };
        self.changes.push((range, spelling));
        Some(())
    }
}

/// The one run of letters, digits, dots and `_` in which two texts differ.
fn changed_word<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = old[..old.floor_char_boundary(same)].trim_end_matches(in_word).len();
    let [old, new] = [old, new].map(|text| {
        text[start..].split_at(text[start..].find(|c| !in_word(c)).unwrap_or(text.len() - start))
    });
    (old.1 == new.1 && !old.0.is_empty()).then_some((old.0, new.0))
}
