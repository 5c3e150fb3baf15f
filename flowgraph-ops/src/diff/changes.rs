//! The places at which two values differ.

use flowgraph::Value;
use flowgraph::node::Path;

/// Shorter strings are simply sent again.
const LONG_TEXT: usize = 80;

/// One difference. Changes apply in order: an index counts the changes before it.
pub(super) struct Change {
    pub(super) path: Path,
    pub(super) old: Option<Value>,
    pub(super) new: Option<Value>,
}

pub(super) fn compare(
    path: Path,
    old: Option<&Value>,
    new: Option<&Value>,
    found: &mut Vec<Change>,
) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(key))) {
                compare(path.join(key), old.get(key), new.get(key), found);
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let start = found.len();
            elements(&path, before, after, found);
            // An op has about the size of a few short elements.
            let count = (found.len() - start) as u64;
            if count > 1 && count * 256 > new.map_or(0, Value::size) {
                found.truncate(start);
                found.push(Change { path, old: old.cloned(), new: new.cloned() });
            }
        }
        _ => found.push(Change { path, old: old.cloned(), new: new.cloned() }),
    }
}

/// How many elements are the same at the start, and how many of the others at the end.
fn margins<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tails = old[head..].iter().rev().zip(new[head..].iter().rev());
    (head, tails.take_while(|(old, new)| old == new).count())
}

fn elements(path: &Path, old: &[Value], new: &[Value], found: &mut Vec<Change>) {
    let (head, tail) = margins(old, new);
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    for at in head..old.len().max(new.len()) {
        compare(path.join(at.min(new.len())), old.get(at), new.get(at), found);
    }
}

/// The `find` and `replace` that make a small change in a long text: whole words, and enough of
/// them to occur once.
pub(super) fn text_edit<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let bytes = Some(old.as_bytes()).filter(|bytes| bytes.len() >= LONG_TEXT)?;
    let (head, tail) = margins(bytes, new.as_bytes());
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric();
    let head = head - bytes[..head].iter().rev().take_while(in_word).take(16).count();
    let tail = tail - bytes[bytes.len() - tail..].iter().take_while(in_word).take(16).count();
    let mut context = 0;
    loop {
        let start = old.floor_char_boundary(head.saturating_sub(context));
        let end = old.ceil_char_boundary(old.len() - tail.saturating_sub(context));
        let (find, replace) =
            (old.get(start..end)?, new.get(start..new.len() - (old.len() - end))?);
        if find.len() + replace.len() > new.len() / 2 {
            return None;
        } else if !find.is_empty() && old.find(find) == old.rfind(find) {
            return Some((find, replace));
        }
        context = (context * 2).max(8);
    }
}
