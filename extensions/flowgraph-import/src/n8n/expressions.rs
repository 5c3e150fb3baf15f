//! Parameters that may be expressions.

use super::context::{Context, below};
use crate::draft::UNTRANSLATED;
use crate::jq::{self, Part};
use crate::js::{self, Chunk, Translation, Want};
use flowgraph::{Object, Value};

pub(super) enum Parameter {
    Fixed(Value),
    /// One `{{ }}`, which keeps its type.
    Lone(Translation),
    Text(Vec<Part>),
}

impl Parameter {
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
            Self::Lone(Translation { code, throws: true }) => format!("attempt({code})"),
            _ => self.code(),
        }
    }

    /// Passes it to a function that catches. A fixed value is worked out now.
    pub(super) fn through(self, call: impl Fn(&str) -> String) -> Self {
        let code = call(&self.code());
        let known =
            matches!(self, Self::Fixed(_)).then(|| crate::functions::constant(&code)).flatten();
        known.map_or(Self::Lone(Translation { code, throws: false }), Self::Fixed)
    }

    pub(super) fn binding(&self) -> Value {
        match self {
            Self::Fixed(value) => jq::literal(value),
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
        self.translate(
            path,
            &value.cloned().unwrap_or_else(|| default.into()),
            Want::Lax,
            "json_text",
        )
    }

    /// A program that gives the field names that a parameter lists, followed by `then`.
    pub(super) fn names(&mut self, path: &str, then: &str) -> String {
        self.parameter(path, "").through(|code| format!("attempt({code}) | names{then}")).code()
    }

    pub(super) fn text(&mut self, path: &str, default: &str) -> Value {
        jq::template(&self.parameter(path, default).parts())
    }

    /// A parameter of any depth as a binding.
    pub(super) fn binding(&mut self, path: &str) -> Value {
        let value = self.raw(path);
        self.bind(path, value)
    }

    fn bind(&mut self, path: &str, value: &Value) -> Value {
        match value {
            Value::Array(all) => {
                all.iter().enumerate().map(|(at, it)| self.bind(&below(path, at), it)).collect()
            }
            Value::Object(all) => all
                .iter()
                .map(|(key, it)| (key, self.bind(&below(path, key), it)))
                .collect::<Object>()
                .into(),
            _ => self.translate(path, value, Want::Lax, "text").binding(),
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
                Chunk::Code(code) => Part::Program(format!(
                    "{printer}({})",
                    self.expression(path, code, Want::Lax).code
                )),
            }))),
        }
    }

    fn expression(&mut self, path: &str, source: &str, want: Want) -> Translation {
        js::translate(source, want, self).unwrap_or_else(|why| {
            self.warn_untranslated(path, source, &why);
            Translation { code: jq::failing(&format!("{{{{{source}}}}}")), throws: false }
        })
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
