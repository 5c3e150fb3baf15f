//! Expressions that are translated, but can give another result than in JavaScript.

use super::term::{Level, Term, Type};
use super::translator::Translator;
use super::tree::Js;
use crate::functions::constant;

pub(crate) const DATE_FORMS: &str = "a date is read here in ISO 8601, in RFC 2822, or as \
    `March 5, 2024` or `3/5/2024`, and a little more loosely than in n8n; another form fails the \
    run, and an invalid date is null";
pub(crate) const DATE_TEXT: &str = "a `Date` in a text prints in ISO 8601 here";
const IDENTITY: &str = "no two arrays or objects are the same here, not even one and itself";
const IN_PLACE: &str = "`sort` and `reverse` leave their array as it was here, so a later read of \
    it gives the old order";
const DOLLAR: &str =
    "`$&`, `$1` and `$$` in a replacement that comes from data are plain text here";
const MINUS_ZERO: &str = "there is no minus zero here, so a division by it has the other sign";
const LARGE_INTEGER: &str = "an integer beyond 2^53 in the data keeps all its digits here, so it \
    may not equal this number, which JavaScript rounds";

const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

impl Translator<'_> {
    fn differs(&mut self, how: &'static str) {
        self.differences.insert(how);
    }

    pub(super) fn note_literal(&mut self, value: &flowgraph::Value) {
        if value.as_f64().is_some_and(|number| number.abs() > LARGEST_EXACT) {
            self.differs(LARGE_INTEGER);
        }
    }

    /// `date` was made of `source`. A number, a date, and a literal that can be read are safe.
    pub(super) fn note_date(&mut self, source: &Term, date: &Term) {
        let is_literal = source.code.parse::<flowgraph::Value>().is_ok();
        let was_date = source.code.ends_with("| iso") || source.code.ends_with("| utc_iso");
        let is_safe =
            source.of == Type::Number || was_date || is_literal && constant(&date.code).is_some();
        if !is_safe {
            self.differs(DATE_FORMS);
        }
    }

    /// Two values can be one object if they are written alike, or if one is a variable.
    pub(super) fn note_equality(&mut self, sides: [&Js; 2], terms: [&Term; 2]) {
        let is_variable = |js: &&Js| matches!(js, Js::Name(name) if self.is_variable(name));
        let may_be_object =
            |term: &&Term| matches!(term.of, Type::Any | Type::Array | Type::Object);
        if terms.iter().all(may_be_object)
            && (sides[0] == sides[1] || sides.iter().any(is_variable))
        {
            self.differs(IDENTITY);
        }
    }

    pub(super) fn note_divisor(&mut self, divisor: &Js) {
        if let Js::Unary("-", negated) = divisor
            && negated.literal().is_none_or(|value| *value == 0)
        {
            self.differs(MINUS_ZERO);
        }
    }

    /// `base` is what `receiver` was translated to.
    pub(super) fn note_method(&mut self, receiver: &Js, base: &Term, name: &str, arguments: &[Js]) {
        match (name, arguments) {
            ("sort" | "reverse", _) => {
                let is_new = base.of == Type::Array && base.level != Level::Path;
                if !is_new && !matches!(receiver, Js::Call(..)) {
                    self.differs(IN_PLACE);
                }
            }
            ("includes" | "indexOf" | "lastIndexOf", [wanted]) if base.of != Type::String => {
                let is_element = matches!(wanted, Js::Member(list, _) if **list == *receiver);
                let is_variable = matches!(wanted, Js::Name(name) if self.is_variable(name));
                if is_element || is_variable && name != "includes" {
                    self.differs(IDENTITY);
                }
            }
            ("replace" | "replaceAll", [_, new])
                if !matches!(new, Js::Literal(_) | Js::Function(..)) =>
            {
                self.differs(DOLLAR);
            }
            _ => {}
        }
    }
}
