//! The check of the arguments that a flow has computed for a tool.

use super::mending::{self, Place};
use super::{ParameterError, Schema, meter, parts};
use crate::binding::Binding;
use crate::config::Path;
use crate::{Failure, Object, Value, object};

/// Arguments that do not fit their tool.
pub struct Misfit<'a> {
    /// Where they are written, such as `config.args`.
    pub field: &'a str,
    /// What has given them.
    pub binding: &'a Binding,
    pub(crate) args: &'a Value,
    pub(crate) schema: &'a Schema,
    pub(crate) error: ParameterError,
}

/// A place in a tool's arguments that does not fit.
pub struct UnfitPart {
    /// It is empty where no one argument is at fault.
    pub path: Path,
    /// What is there.
    pub value: Value,
    /// Whether no value of its type would fit.
    pub has_wrong_type: bool,
}

impl Misfit<'_> {
    /// What the call fails with. It shows no value.
    pub fn failure(&self) -> Failure {
        self.error.to_failure()
    }

    /// The places that do not fit. There is at least one.
    pub fn parts(&self) -> Vec<UnfitPart> {
        let root = self.schema.as_value();
        let mut unmet: foldhash::HashSet<_> = self.error.parameters().collect();
        let mut found = Vec::new();
        if !parts(root).any(is_conditional) {
            let search = || find(self.args, &Place::of(root), &Path::default(), &mut unmet);
            found =
                meter::within(self.schema.bounds.allowance(self.args), search).unwrap_or_default();
        }
        if found.is_empty() || !unmet.is_empty() {
            let (path, value) = (Path::default(), self.args.clone());
            found.push(UnfitPart { path, value, has_wrong_type: false });
        }
        found
    }
}

/// Whether a fault in one argument can come from the value of another. `part` may also be a map of
/// properties, with such names as `dependencies`.
fn is_conditional(part: &Value) -> bool {
    let is_map = |it: &Value| {
        it.as_object().is_some()
            && it.members().all(|(_, it)| matches!(it, Value::Object(_) | Value::Array(_)))
    };
    part.get("if").and(part.get("then").or(part.get("else"))).is_some()
        || is_map(&part["dependentSchemas"])
        || is_map(&part["dependencies"])
}

/// Takes the paths that it finds out of `unmet`.
fn find(
    value: &Value,
    place: &Place<'_>,
    path: &Path,
    unmet: &mut foldhash::HashSet<&str>,
) -> Vec<UnfitPart> {
    let mut found = Vec::new();
    if unmet.remove(path.to_string().as_str()) {
        let may_be_integer = value.as_number().is_some() && !place.rules_out("integer");
        let has_wrong_type = place.rules_out(value.type_name()) && !may_be_integer;
        found.push(UnfitPart { path: path.clone(), value: value.clone(), has_wrong_type });
    }
    if unmet.is_empty() {
        return found;
    }
    for (key, member) in value.members() {
        found.extend(find(member, &place.member(key), &path.join(key), unmet));
    }
    for (index, element) in value.elements().iter().enumerate() {
        found.extend(find(element, &place.element(index), &path.join(index), unmet));
    }
    found
}

impl ParameterError {
    /// As the failure of a tool's call.
    pub fn to_failure(&self) -> Failure {
        Failure::new("invalid_arguments", self.to_string())
    }
}

impl Schema {
    /// The same schema, in which OpenAPI's `nullable: true` lets null through.
    pub(crate) fn heeding_nullable(&self) -> Self {
        if !parts(&self.source).any(|part| part["nullable"] == true) {
            return self.clone();
        }
        Self::new(with_nulls(&self.source)).unwrap_or_else(|_| self.clone())
    }

    /// A binding to nothing gives null. So an optional argument that is null, and cannot be, is
    /// taken out of `args`.
    pub(crate) fn check_computed(&self, args: &mut Value) -> Result<(), ParameterError> {
        let Err(fault) = self.check(args) else { return Ok(()) };
        let prune = || mending::without_stray_nulls(&self.source, args);
        let pruned = meter::within(self.bounds.allowance(args), prune).ok();
        let Some(pruned) = pruned.filter(|pruned| pruned != args) else { return Err(fault) };
        *args = pruned;
        self.check(args)
    }
}

fn with_nulls(schema: &Value) -> Value {
    let members = match schema {
        Value::Array(elements) => return elements.iter().map(with_nulls).collect(),
        Value::Object(members) => members,
        scalar => return scalar.clone(),
    };
    let widened = |listed: &Value, null: Value| {
        let mut all = listed.as_array().map_or_else(|| vec![listed.clone()], |all| all.to_vec());
        if !all.contains(&null) {
            all.push(null);
        }
        Value::from(all)
    };
    let is_nullable = schema["nullable"] == true;
    let mut rewritten = Object::new();
    for (key, member) in members.iter() {
        let member = match key.as_str() {
            "type" if is_nullable => widened(member, "null".into()),
            "enum" if is_nullable => widened(member, Value::Null),
            _ => with_nulls(member),
        };
        rewritten.insert(key, member);
    }
    let has_forms = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|key| members.contains_key(key));
    if is_nullable && has_forms {
        return object! {"anyOf" => vec![rewritten, object! {"type" => "null"}]}.into();
    }
    rewritten.into()
}
