//! Reading a JSON Schema as data.

use crate::Value;

/// Ends a cycle of references.
const HOPS: usize = 16;

/// Follows `$ref` within `root`. A reference that leads nowhere gives null, which allows anything.
pub fn resolve<'a>(root: &'a Value, mut schema: &'a Value) -> &'a Value {
    for _ in 0..HOPS {
        let Some(target) = follow(root, schema) else { break };
        schema = target;
    }
    schema
}

/// Where the schema's own `$ref` leads, if it has one within `root`.
pub fn follow<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
    Some(pointer.split('/').skip(1).fold(root, |value, step| match step.parse::<usize>() {
        Ok(index) if value.as_array().is_some() => &value[index],
        _ => &value[step.replace("~1", "/").replace("~0", "~").as_str()],
    }))
}

/// Whether the schema says in so many words that null is one of its values.
pub fn admits_null(schema: &Value) -> bool {
    let mut alternatives = schema["anyOf"].elements().iter().chain(schema["oneOf"].elements());
    schema["type"] == "null"
        || schema["type"].elements().iter().any(|name| *name == "null")
        || schema["enum"].elements().contains(&Value::Null)
        || schema["nullable"] == true
        || alternatives.any(admits_null)
}
