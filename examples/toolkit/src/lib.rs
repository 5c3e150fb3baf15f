//! A plugin that only offers tools: the toolkit `notes`, on a folder of Markdown files. It depends on
//! `flowgraph-capability` alone, and a host adds it with `engine.with_tools(notes(folder))`.

use flowgraph_capability::{Effect, Failure, Tool, Toolbox};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Finds the lines of all notes that hold a word.
#[derive(Deserialize, JsonSchema)]
struct Search {
    /// The word, in any case.
    word: String,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    note: String,
    line: String,
}

/// Writes a note, in place of any that has the same name.
#[derive(Deserialize, JsonSchema)]
struct Save {
    /// Letters, digits and `-`.
    name: String,
    /// The text, as Markdown.
    text: String,
}

/// The tools `search_notes` and `save_note`.
pub fn notes(folder: impl Into<PathBuf>) -> Toolbox {
    let folder = folder.into();
    let other = folder.clone();
    let search = Tool::new("search_notes", Effect::Read, move |args: Search, _| {
        std::future::ready(search(&folder, &args.word.to_lowercase()).map_err(failure))
    });
    let save = Tool::new("save_note", Effect::Write, move |args: Save, _| {
        std::future::ready(save(&other, &args))
    });
    let save = save.map_contract(|contract| contract.with_idempotent(true));
    let tools = [search, save].map(|tool| tool.map_contract(|own| own.with_toolkit("notes")));
    tools.into_iter().fold(Toolbox::new(), Toolbox::with)
}

fn failure(error: io::Error) -> Failure {
    Failure::new("notes_failed", format!("the folder of notes cannot be used: {error}"))
}

fn search(folder: &Path, word: &str) -> io::Result<Vec<Hit>> {
    let mut paths: Vec<_> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.sort();
    let mut hits = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|end| end == "md")) {
        let (note, text) =
            (path.file_stem().unwrap_or_default().to_string_lossy(), fs::read_to_string(path)?);
        let lines = text.lines().filter(|line| line.to_lowercase().contains(word));
        hits.extend(lines.map(|line| Hit { note: note.to_string(), line: line.into() }));
    }
    Ok(hits)
}

fn save(folder: &Path, Save { name, text }: &Save) -> Result<String, Failure> {
    // A model chooses the name, so it must not be able to leave the folder.
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(Failure::new("invalid_arguments", "`name` must be letters, digits and `-`"));
    }
    fs::write(folder.join(format!("{name}.md")), text).map_err(failure)?;
    Ok(format!("saved {name}"))
}

#[cfg(test)]
mod tests {
    use flowgraph_capability::{CallContext, ToolCall, Tools, value};

    #[test]
    fn a_saved_note_is_found_and_none_leaves_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let (notes, context) = (super::notes(folder.path()), CallContext::new("test"));
        let call = |tool, args| {
            futures::executor::block_on(notes.invoke(ToolCall::new(tool, args), &context))
        };
        call("save_note", value!({"name": "a", "text": "One\nTwo"})).unwrap();
        let hits = call("search_notes", value!({"word": "TWO"}));
        assert_eq!(hits, Ok(value!([{"note": "a", "line": "Two"}])));
        assert!(call("save_note", value!({"name": "../a", "text": ""})).is_err());
    }
}
