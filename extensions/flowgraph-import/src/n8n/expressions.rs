//! Parameters that may be expressions.

use super::context::{Context, below};
use crate::draft::{DIFFERS, UNTRANSLATED};
use crate::functions;
use crate::jq::{self, Part};
use crate::js::differences::{DATE_FORMS, DATE_TEXT};
use crate::js::{self, Chunk, Translation, Want};
use flowgraph::{Object, Value};

pub(super) enum Parameter {
    Fixed(Value),
    /// One `{{ }}`, which keeps its type.
    Lone(Translation),
    Text(Vec<Part>),
}

impl Parameter {
    /// A program that cannot throw.
    pub(super) fn program(code: String) -> Self {
        Self::Lone(Translation { code, ..Translation::default() })
    }

    /// A program that may throw, for a function that catches.
    pub(super) fn code(&self) -> String {
        match self {
            Self::Fixed(value) => value.to_string(),
            Self::Lone(translation) => translation.code.clone(),
            Self::Text(parts) => jq::interpolation(parts),
        }
    }

    /// A program that gives null where JavaScript throws.
    pub(super) fn safe(&self) -> String {
        match self {
            Self::Lone(Translation { code, throws: true, .. }) => format!("attempt({code})"),
            _ => self.code(),
        }
    }

    /// Whether one that was read with [`Want::Exact`] can be undefined, or hold that.
    pub(super) fn may_be_undefined(&self) -> bool {
        matches!(self, Self::Lone(translation) if translation.throws || translation.impure)
    }

    /// A program that gives undefined where JavaScript throws.
    pub(super) fn exact(&self) -> String {
        if self.may_be_undefined() { format!("guarded({})", self.code()) } else { self.code() }
    }

    /// Passes it to a function that catches. A fixed value is worked out now.
    pub(super) fn through(self, call: impl Fn(&str) -> String) -> Self {
        let code = call(&self.code());
        let known = matches!(self, Self::Fixed(_)).then(|| functions::constant(&code)).flatten();
        known.map_or(Self::program(code), Self::Fixed)
    }

    /// As [`Self::through`], for a function that lets undefined pass.
    pub(super) fn through_defined(self, call: impl Fn(&str) -> String) -> Self {
        let impure = self.may_be_undefined();
        match self.through(call) {
            Self::Lone(translation) => Self::Lone(Translation { impure, ..translation }),
            fixed => fixed,
        }
    }

    pub(super) fn binding(&self) -> Value {
        match self {
            Self::Fixed(value) => flowgraph::literal(value),
            Self::Lone(Translation { optional_path: Some(path), .. }) => jq::program(path),
            Self::Lone(_) => jq::program(self.safe()),
            Self::Text(parts) => jq::template(parts),
        }
    }

    /// As the parts of a text.
    pub(super) fn parts(self) -> Vec<Part> {
        match self {
            Self::Fixed(Value::Null) => Vec::new(),
            Self::Fixed(value) => {
                vec![Part::Text(value.as_str().map_or_else(|| value.to_string(), String::from))]
            }
            Self::Lone(translation) => vec![Part::Program(format!("text({})", translation.code))],
            Self::Text(parts) => parts,
        }
    }
}

/// Whether a parameter is one `{{ }}` and nothing else.
pub(super) fn is_lone_expression(value: &Value) -> bool {
    let source = value.as_str().and_then(|text| text.strip_prefix('='));
    source.is_some_and(|source| matches!(js::chunks(source)[..], [Chunk::Code(_)]))
}

impl Context<'_> {
    pub(super) fn parameter(&mut self, path: &str, default: impl Into<Value>) -> Parameter {
        self.parameter_for(path, default, Want::Lax)
    }

    pub(super) fn parameter_for(
        &mut self,
        path: &str,
        default: impl Into<Value>,
        want: Want,
    ) -> Parameter {
        let value = Some(self.raw(path)).filter(|value| !value.is_null());
        self.translate(path, &value.cloned().unwrap_or_else(|| default.into()), want, "text")
    }

    /// A text of JSON, into which n8n prints objects as JSON.
    pub(super) fn json_parameter(&mut self, path: &str, default: &str) -> Parameter {
        let value = Some(self.raw(path)).filter(|value| !value.is_null());
        let value = value.cloned().unwrap_or_else(|| default.into());
        let parameter = self.translate(path, &value, Want::Lax, "json_text");
        self.escaped_as_json(path, parameter)
    }

    /// Where a parameter is a text of JSON, keeps each part inside the quotes in which it stands.
    pub(super) fn escaped_as_json(&mut self, path: &str, mut parameter: Parameter) -> Parameter {
        let Parameter::Text(parts) = &mut parameter else { return parameter };
        if !jq::opens_json(parts) {
            return parameter;
        }
        let mut is_quoted = false;
        for part in parts {
            match part {
                Part::Text(text) => {
                    let bare = text.replace("\\\\", "").replace("\\\"", "");
                    is_quoted ^= bare.matches('"').count() % 2 == 1;
                }
                Part::Program(_) if !is_quoted => {}
                // As `join('","')` does, it ends the string on purpose.
                Part::Program(code) if code.contains("\\\"") && !code.contains("replace") => {
                    let message = "a part writes quotes of its own, so it is not escaped, and \
                                   data can add to the JSON; build the value as an object";
                    self.warn(DIFFERS, path, message);
                }
                Part::Program(code) => code.push_str(" | in_quotes"),
            }
        }
        parameter
    }

    /// A program that gives the field names that a parameter lists, followed by `then`.
    pub(super) fn names(&mut self, path: &str, then: &str) -> String {
        self.parameter(path, "").through(|code| format!("attempt({code}) | names{then}")).code()
    }

    pub(super) fn text(&mut self, path: &str, default: &str) -> Value {
        let parameter = self.parameter(path, default);
        self.note_printed(path, &parameter);
        jq::template(&parameter.parts())
    }

    /// Reports a parameter whose text is not n8n's.
    pub(super) fn note_printed(&mut self, path: &str, parameter: &Parameter) {
        if matches!(parameter, Parameter::Lone(translation) if translation.is_native_date) {
            self.differs(path, DATE_TEXT);
        }
    }

    /// A program that gives the milliseconds of a parameter that is read as a date.
    pub(super) fn milliseconds(&mut self, path: &str, parameter: &Parameter) -> String {
        let code = format!("as_ms({})", parameter.code());
        let is_safe = match parameter {
            Parameter::Fixed(_) => functions::constant(&code).is_some(),
            Parameter::Lone(translation) => translation.is_date,
            Parameter::Text(_) => false,
        };
        if !is_safe {
            self.differs(path, DATE_FORMS);
        }
        code
    }

    /// The binding of a program that was put together from many parameters.
    pub(super) fn program(&mut self, path: &str, code: String) -> Value {
        if functions::compiles(&code) {
            return jq::program(code);
        }
        self.refuse(path, "these fields are too many for one jq program");
        Object::new().into()
    }

    /// The parameters at a path, each as a binding. One that is undefined is null, but a field
    /// inside it that is undefined is left out.
    pub(super) fn bindings(&mut self, path: &str) -> Object {
        self.bind_members(path, self.peek(path))
    }

    fn bind_members(&mut self, path: &str, value: &Value) -> Object {
        self.skip(&[path]);
        value.members().map(|(key, it)| (key, self.bind(&below(path, key), it))).collect()
    }

    fn bind(&mut self, path: &str, value: &Value) -> Value {
        match value {
            Value::Array(all) => {
                all.iter().enumerate().map(|(at, it)| self.bind(&below(path, at), it)).collect()
            }
            // A resource locator, marked by `__rl`, is one value and has no fields.
            Value::Object(all) if all.values().any(is_lone_expression) && all["__rl"] != true => {
                let code = self.exact_code(path, value);
                self.program(path, format!("{code} | defined"))
            }
            Value::Object(_) => self.bind_members(path, value).into(),
            _ => self.translate(path, value, Want::Lax, "text").binding(),
        }
    }

    /// One program for a parameter of any depth, whose value may hold undefined.
    fn exact_code(&mut self, path: &str, value: &Value) -> String {
        let mut parts = Vec::new();
        match value {
            Value::Array(all) => {
                for (at, element) in all.iter().enumerate() {
                    parts.push(format!("({})", self.exact_code(&below(path, at), element)));
                }
                format!("[{}]", parts.join(", "))
            }
            Value::Object(all) => {
                for (key, member) in all.iter() {
                    let code = self.exact_code(&below(path, key), member);
                    parts.push(format!("{}: ({code})", jq::key(key)));
                }
                format!("{{{}}}", parts.join(", "))
            }
            _ => self.translate(path, value, Want::Exact, "text").exact(),
        }
    }

    fn translate(&mut self, path: &str, value: &Value, want: Want, printer: &str) -> Parameter {
        let Some(source) = value.as_str().and_then(|text| text.strip_prefix('=')) else {
            return Parameter::Fixed(value.clone());
        };
        match &js::chunks(source)[..] {
            [] => Parameter::Fixed("".into()),
            [Chunk::Text(text)] => Parameter::Fixed(text.into()),
            [Chunk::Code(code)] => Parameter::Lone(self.expression(path, code, want)),
            chunks => Parameter::Text(Vec::from_iter(chunks.iter().map(|chunk| match chunk {
                Chunk::Text(text) => Part::Text(text.clone()),
                Chunk::Code(code) => {
                    let part = Parameter::Lone(self.expression(path, code, Want::Lax));
                    self.note_printed(path, &part);
                    Part::Program(format!("{printer}({})", part.code()))
                }
            }))),
        }
    }

    fn expression(&mut self, path: &str, source: &str, want: Want) -> Translation {
        let translation = js::translate(source, want, self).unwrap_or_else(|why| {
            self.warn_untranslated(path, source, &why);
            Translation {
                code: jq::failing(&format!("{{{{{source}}}}}")),
                ..Translation::default()
            }
        });
        for difference in &translation.differences {
            self.differs(path, difference);
        }
        translation
    }

    fn warn_untranslated(&mut self, path: &str, source: &str, why: &str) {
        self.warn(UNTRANSLATED, path, format!("{why}: {{{{{source}}}}}"));
    }

    /// Reports each expression of a value that stays as n8n wrote it.
    pub(super) fn keep_source(&mut self, path: &str, value: &Value, why: &str) {
        jq::map_strings(value, &mut |text| {
            for chunk in js::chunks(text.strip_prefix('=').unwrap_or_default()) {
                if let Chunk::Code(source) = chunk {
                    self.warn_untranslated(path, source, why);
                }
            }
            Value::Null
        });
    }
}
