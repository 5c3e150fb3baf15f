//! The fields of a node that take a binding, for an editor to evaluate one alone.

use super::body::checked_body;
use super::{Binding, Evaluator, Expect};
use crate::config::{Path, Reader, Segment};
use crate::expr::Scope;
use crate::limits::check_value;
use crate::wire::escape::Target;
use crate::{Failure, Limits, Text, Value};

/// A field that takes a binding, with all that a run does to its value.
#[derive(Clone, Debug)]
pub(crate) struct BoundField {
    path: Path,
    binding: Binding,
    /// What it needs, and the test for that.
    pub(super) need: Option<(&'static Expect, Fits)>,
    pub(super) escaping: Escaping,
    /// What checks it in place of that, and its key.
    rule: Option<(&'static dyn MemberRule, Text)>,
}

/// Checks one member of a config that a run checks as a whole.
pub(crate) trait MemberRule: std::fmt::Debug + Sync {
    fn check(
        &self,
        key: &str,
        value: &Value,
        explain_null: &dyn Fn() -> String,
    ) -> Result<(), Failure>;
}

type Fits = fn(&Value) -> bool;

/// How the templates in a field are escaped.
#[derive(Clone, Debug)]
pub(super) enum Escaping {
    AsRead,
    For(Target),
    Body,
}

/// The fields of one node that take a binding, and whose bindings compile.
#[derive(Clone, Debug, Default)]
pub struct BoundFields(Vec<BoundField>);

impl Reader {
    /// A binding has been read here. It stands for those inside it, which were read before it.
    pub(super) fn note_field(&mut self, binding: &Binding) {
        if self.bound_fields.is_none() {
            return;
        }
        let path = self.path().clone();
        if let Some(BoundFields(all)) = &mut self.bound_fields {
            while all.pop_if(|inner| inner.path.0.starts_with(&path.0)).is_some() {}
            let (binding, escaping) = (binding.clone(), Escaping::AsRead);
            all.push(BoundField { path, binding, need: None, escaping, rule: None });
        }
    }

    /// Says what checks the binding that has just been read.
    pub(crate) fn rule_field(&mut self, rule: &'static dyn MemberRule, key: &str) {
        self.amend_field(|field| field.rule = Some((rule, key.into())));
    }

    /// Says more of the binding that has just been read.
    pub(super) fn amend_field(&mut self, amend: impl FnOnce(&mut BoundField)) {
        if let Some(field) = self.bound_fields.as_mut().and_then(|all| all.0.last_mut()) {
            amend(field);
        }
    }
}

impl BoundFields {
    /// Whether `path` leads to one of them, or into one.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.iter().any(|field| path.0.starts_with(&field.path.0))
    }

    /// What a run gets from the field at `path`, or from that part of a field. `None` if the path
    /// leads to neither.
    pub fn evaluate(
        &self,
        path: &Path,
        scope: &dyn Scope,
        limits: &Limits,
    ) -> Option<Result<Value, Failure>> {
        let field = self.0.iter().find(|field| path.0.starts_with(&field.path.0))?;
        Some(self.evaluate_part(field, &path.0[field.path.0.len()..], scope, limits))
    }

    fn evaluate_part(
        &self,
        field: &BoundField,
        part: &[Segment],
        scope: &dyn Scope,
        limits: &Limits,
    ) -> Result<Value, Failure> {
        let headers = match field.escaping {
            Escaping::Body => self.evaluate(&field.path.parent().join("headers"), scope, limits),
            _ => None,
        };
        let headers = headers.transpose()?;
        let headers = headers.as_ref().and_then(Value::as_object);
        let whole = match &field.escaping {
            Escaping::AsRead => field.binding.clone(),
            Escaping::For(target) => field.binding.escaped_for(target),
            Escaping::Body => field.binding.as_body(headers),
        };
        let evaluator = &mut Evaluator { scope, limits, on_value: &mut |_, _| {} };
        let (binding, rest) = whole.descend(part);
        let value = binding.eval(evaluator)?;
        check_value(&value, limits)?;
        if let Some((rule, key)) = field.rule.as_ref().filter(|_| part.is_empty()) {
            rule.check(key, &value, &|| binding.explain_null(evaluator))?;
        }
        match field.need {
            _ if !part.is_empty() => Ok(Path(rest.to_vec()).find(&value).clone()),
            Some((expect, fits)) if !fits(&value) => {
                Err(expect
                    .refusal(&field.path.to_string(), &value, || binding.explain_null(evaluator)))
            }
            _ => checked_body(value, headers),
        }
    }
}
