//! The beginnings of data that would flood a model's context.

use flowgraph::{Object, Value};

const ELEMENTS: usize = 3;
const CHARACTERS: usize = 300;
/// About the bytes of one clipped value.
const BUDGET: usize = 4000;

pub(super) fn text(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}… ({} bytes)", &text[..end], text.len()),
        None => text.into(),
    }
}

/// Each cut is marked with `…`.
pub(super) fn clip(value: impl Into<Value>) -> Value {
    within(&value.into(), &mut { BUDGET })
}

fn within(value: &Value, budget: &mut usize) -> Value {
    *budget = budget.saturating_sub(8);
    let more = |all: usize, shown: usize| (all > shown).then(|| format!("… {} more", all - shown));
    match value {
        Value::String(whole) => {
            let start = text(whole, CHARACTERS);
            *budget = budget.saturating_sub(start.len());
            start.into()
        }
        Value::Array(all) => {
            let fit = |element| (*budget > 0).then(|| within(element, budget));
            let mut shown: Vec<_> = all.iter().take(ELEMENTS).map_while(fit).collect();
            shown.extend(more(all.len(), shown.len()).map(Value::from));
            shown.into()
        }
        Value::Object(all) => {
            let fit = |(key, member): (&flowgraph::Text, _)| {
                let key = text(key, 100);
                *budget = budget.checked_sub(key.len() + 1)?;
                Some((key, within(member, budget)))
            };
            let mut shown: Object = all.iter().map_while(fit).collect();
            shown.extend(more(all.len(), shown.len()).map(|more| ("…", more)));
            shown.into()
        }
        scalar => scalar.clone(),
    }
}
