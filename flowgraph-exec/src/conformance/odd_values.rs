//! Items and configs that a kind's author may not have thought of.

use super::subject::Subject;
use super::{Checked, broken, declared};
use flowgraph::node::{PANICS, Problem, Reader};
use flowgraph::{Value, value};

/// Only so many parts of a value are replaced, so that a large sample stays quick.
const MOST_PARTS: usize = 32;

fn odd_values() -> Vec<Value> {
    let scalars = value!([null, true, 0, -1, 0.5, u64::MAX, i64::MIN, 1e300, "", " ", "é😀\0日本"]);
    let all = scalars.elements().iter().cloned();
    all.chain([value!([]), value!([null]), value!({})]).collect()
}

/// The value with one part replaced by `odd`, for each of its parts. The first is the whole.
fn variants(value: &Value, odd: &Value) -> Vec<Value> {
    let mut all = vec![odd.clone()];
    match value {
        Value::Object(members) => {
            for (key, member) in members.iter().take(MOST_PARTS) {
                let with = |part: Value| Value::from(members.clone().with(key, part));
                all.extend(variants(member, odd).into_iter().map(with));
            }
        }
        Value::Array(elements) => {
            let parts = elements.first().map(|first| variants(first, odd)).unwrap_or_default();
            all.extend(parts.into_iter().map(|part| Value::from(vec![part])));
        }
        _ => {}
    }
    all.truncate(MOST_PARTS);
    all
}

pub(super) async fn check(subject: &Subject) -> Checked {
    let (example, items) = (&subject.example, subject.units.concat());
    for odd in odd_values() {
        for item in items.iter().flat_map(|item| variants(item, &odd)) {
            let outcome =
                subject.run(&subject.engine, &subject.flow, std::slice::from_ref(&item)).await?;
            declared::check(subject, example, &[item], &outcome)?;
        }
        // The work stays aimed at what the author has chosen.
        let keeps_targets = |config: &Value| {
            subject.info.target_keys.iter().all(|key| config[*key] == example[*key])
        };
        for config in variants(example, &odd).into_iter().filter(keeps_targets) {
            check_config(subject, &config).await?;
        }
    }
    Ok(())
}

async fn check_config(subject: &Subject, config: &Value) -> Checked {
    let mut reader = Reader::default();
    subject.engine.kinds().read(subject.info.name, config, &mut reader);
    if reader
        .faults
        .iter()
        .any(|it| matches!(&it.problem, Problem::Invalid(text) if text == PANICS))
    {
        return Err(broken(declared::NO_PANIC, format!("on reading the config {config}")));
    }
    let Ok(flow) = subject.compile(subject.graph(config)) else { return Ok(()) };
    if subject.engine.check_capabilities(&flow).is_err() {
        return Ok(());
    }
    for unit in &subject.units {
        let outcome = subject.run(&subject.engine, &flow, unit).await?;
        declared::check(subject, config, unit, &outcome)?;
    }
    Ok(())
}
