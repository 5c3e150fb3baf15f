//! Edits in the text of a flow's file.
//!
//! `parse` cuts the text into a `tree` that has every byte. `pairing` finds the old entry of each
//! value of the new graph, and `plan` lists the entries of each collection with their comments.
//! `form` chooses the style of each, `scalar` spells new values, and `writer` prints. The result is then
//! read again, and refused unless it is the new graph.

mod form;
mod output;
mod pairing;
mod parse;
mod plan;
mod scalar;
mod tree;
mod writer;

use crate::{Applied, Merged, OpError, Ops};
use flowgraph::{Graph, Limits, LoadError, Op, Value, Vocabulary};
use foldhash::HashMap;
use output::Layout;
use pairing::{Hints, identical};
use plan::Planner;
use tree::Tree;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text of a YAML or JSON flow, which keeps its comments and untouched lines through edits.
///
/// ```
/// use flowgraph::Op;
/// use flowgraph_ops::Source;
///
/// let source: Source = "nodes:\n  - {id: go, kind: trigger}  # by hand\n".parse()?;
/// let (_, renamed) = source.apply(&[Op::new("rename_node").with("id", "go").with("new_id", "start")])?;
/// assert_eq!(renamed.source().text(), "nodes:\n  - {id: start, kind: trigger}  # by hand\n");
/// # Ok::<(), flowgraph_ops::SourceError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source {
    text: String,
    graph: Graph,
    limits: Limits,
    ops: Ops,
}

/// A [`Source`] after an edit.
#[derive(Clone, Debug)]
pub struct Rewritten {
    source: Source,
    removed_comments: Vec<String>,
}

impl Rewritten {
    fn of(source: Source, earlier_comments: Vec<&str>) -> Self {
        let removed = missing(earlier_comments, &source.comments());
        let removed_comments = removed.into_iter().map(Into::into).collect();
        Self { source, removed_comments }
    }

    /// The new text and its graph.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The comments that the new text lacks, such as those of a removed node. Each has its `#`.
    pub fn removed_comments(&self) -> &[String] {
        &self.removed_comments
    }

    /// The new text and its graph.
    pub fn into_source(self) -> Source {
        self.source
    }
}

/// Why a [`Source`] could not be read or edited.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The text is not a flow.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// An op was refused.
    #[error(transparent)]
    Op(#[from] OpError),
    /// The edited flow would be past a limit of files.
    #[error("the edited flow could not be read again: {0}")]
    PastLimit(LoadError),
    /// No text was found that keeps the rest of the file and reads as the edited flow.
    #[error(
        "the edit cannot be written into this YAML without changing the rest; write its `?` keys, tags or anchored keys plainly, or edit it by hand"
    )]
    Unwritable,
}

/// Parses under the default limits.
impl std::str::FromStr for Source {
    type Err = LoadError;

    fn from_str(text: &str) -> Result<Self, LoadError> {
        Self::new(text, &Limits::default())
    }
}

impl Source {
    /// Reads a text. The limits hold for its edited forms too.
    pub fn new(text: impl Into<String>, limits: &Limits) -> Result<Self, LoadError> {
        let text = text.into();
        let graph = Graph::from_slice(text.as_bytes(), limits)?;
        Ok(Self { text, graph, limits: limits.clone(), ops: Ops::default() })
    }

    /// Has its edits, and those of its edited forms, know a plugin's kinds as [`Ops`] does.
    #[must_use]
    pub fn with_vocabulary(self, vocabulary: &Vocabulary) -> Self {
        Self { ops: Ops::new(vocabulary), ..self }
    }

    /// The text, with its byte order mark if it had one.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the text reads as.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Does [`apply`](crate::apply()), and writes the result into the text.
    pub fn apply(&self, ops: &[Op]) -> Result<(Applied, Rewritten), SourceError> {
        let applied = self.ops.apply(&self.graph, ops)?;
        let source = self.write(applied.graph(), Some(Hints::of(ops)), None, &[])?;
        Ok((applied, Rewritten::of(source, self.comments())))
    }

    /// Writes another graph into the text. Renamed nodes are found as [`diff`](crate::diff()) finds them.
    pub fn rewrite(&self, graph: &Graph) -> Result<Rewritten, SourceError> {
        Ok(Rewritten::of(self.write(graph, None, None, &[])?, self.comments()))
    }

    /// As [`Self::rewrite`], for an undo: what comes back is written as `earlier` has it, with its comments.
    pub fn restore(&self, graph: &Graph, earlier: &Self) -> Result<Rewritten, SourceError> {
        Ok(Rewritten::of(self.write(graph, None, Some(earlier), &[])?, self.comments()))
    }

    /// Does [`merge`](crate::merge()), and writes the result into our text. What only they added comes
    /// with its comments, and so do the comments that they added elsewhere.
    pub fn merge(
        base: &Self,
        ours: &Self,
        theirs: &Self,
    ) -> Result<(Merged, Rewritten), SourceError> {
        let merged = ours.ops.merge(&base.graph, &ours.graph, &theirs.graph);
        let known = base.comments();
        let added = missing(theirs.comments(), &known);
        let only_theirs = missing(added.clone(), &missing(ours.comments(), &known));
        let source = ours.write(merged.graph(), None, Some(theirs), &added)?;
        Ok((merged, Rewritten::of(source, [ours.comments(), only_theirs].concat())))
    }

    fn body(&self) -> &str {
        self.text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.text)
    }

    fn is_json(&self) -> bool {
        self.body().parse::<Value>().is_ok()
    }

    fn comments(&self) -> Vec<&str> {
        parse::comments(self.body())
    }

    fn document(&self) -> Value {
        self.graph.clone().into()
    }

    /// `other` has the spelling of what this text lacks, and `added` are its comments that are new.
    fn write(
        &self,
        graph: &Graph,
        hints: Option<Hints>,
        other: Option<&Self>,
        added: &[&str],
    ) -> Result<Self, SourceError> {
        let document = Value::from(graph.clone());
        if added.is_empty() && identical(&document, &self.document()) {
            return Ok(self.clone());
        }
        let is_json = self.is_json();
        let newline = output::newline_of(self.body());
        let text = parse::prepared(self.body(), newline);
        let other = other.filter(|other| !is_json && !other.is_json());
        let other_text = other.map(|other| {
            parse::prepared(
                &other.body().replace("\r\n", "\n").replace(['\r', '\n'], newline),
                newline,
            )
        });
        let other_tree = other
            .zip(other_text.as_deref())
            .and_then(|(other, text)| Tree::parse(text, &other.document()));

        let in_place =
            Tree::parse(&text, &self.document()).ok_or(SourceError::Unwritable).and_then(|tree| {
                let layout = Layout::of(&tree, newline, is_json);
                let planner = Planner::new(&self.ops.vocabulary, &tree, hints, added);
                let written =
                    writer::write(&document, &tree, other_tree.as_ref(), planner, &layout);
                self.read_back(&written, &document, tree.has_merge_keys)
            });
        match in_place {
            // JSON allows characters that YAML does not, and has no comment to lose.
            Err(_) if is_json => {
                self.read_back(&graph.to_json().replace('\n', newline), &document, false)
            }
            result => result,
        }
    }

    /// Gives `written` the start and end of this text, and checks that it reads as `document`. The
    /// keys that a merge key (`<<`) brings have no place of their own, so their order is free.
    fn read_back(
        &self,
        written: &str,
        document: &Value,
        in_any_order: bool,
    ) -> Result<Self, SourceError> {
        let mark = if self.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let read = |text: &str| {
            let text =
                if parse::has_only_returns(&self.text) { &text.replace('\n', "\r") } else { text };
            let read = Self::new([mark, text].concat(), &self.limits);
            match read.map(|read| read.with_vocabulary(&self.ops.vocabulary)) {
                Ok(read) if in_any_order && read.document() == *document => Ok(read),
                Ok(read) if identical(&read.document(), document) => Ok(read),
                Ok(_) | Err(LoadError::Syntax { .. }) => Err(SourceError::Unwritable),
                Err(error) => Err(SourceError::PastLimit(error)),
            }
        };
        if self.text.ends_with(['\r', '\n']) {
            return read(written);
        }
        // A block scalar at the end may need its last line break.
        read(written.trim_end_matches(['\r', '\n'])).or_else(|_| read(written))
    }
}

/// Those of `wanted` that `present` lacks, or has less often.
fn missing<'a>(wanted: Vec<&'a str>, present: &[&str]) -> Vec<&'a str> {
    let mut counts = HashMap::<_, isize>::default();
    for comment in present {
        *counts.entry(*comment).or_default() += 1;
    }
    let mut missing = Vec::new();
    for comment in wanted {
        let count = counts.entry(comment).or_default();
        *count -= 1;
        if *count < 0 {
            missing.push(comment);
        }
    }
    missing
}
