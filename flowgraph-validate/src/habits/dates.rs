//! Dates of JavaScript and Python, and formats with the letters of moment.js.

use super::lists;
use super::scope::is_only;
use super::tree::{Kind, Level, Node};
use super::writer::{Term, Writer};

/// Where `%M` stands for the month, and the like: what is written, and what was meant.
const SWAPS: [(&str, &str); 6] = [
    ("-%M-", "-%m-"),
    ("/%M/", "/%m/"),
    (".%M.%Y", ".%m.%Y"),
    ("%H:%m", "%H:%M"),
    ("-%m-%D", "-%m-%d"),
    ("%M:%s", "%M:%S"),
];

/// The format that was meant, with the first mistake and its mend.
pub(super) fn mended_format(format: &str) -> Option<(String, &'static str, &'static str)> {
    let (wrong, right) = SWAPS.into_iter().find(|(wrong, _)| format.contains(wrong))?;
    let mended = SWAPS.iter().fold(format.to_owned(), |text, (old, new)| text.replace(old, new));
    Some((mended, wrong, right))
}

pub(super) fn milliseconds(seconds: &Term) -> Term {
    seconds.joined("*", Level::Product, &Term::atom("1000")).piped("round").giving("number")
}

impl<'a> Writer<'a> {
    /// The seconds since 1970 of a date of another language.
    pub(super) fn seconds_of(&mut self, node: &Node<'a>) -> Option<Term> {
        if lists("now now() $now datetime.now() datetime.utcnow()", self.written(node)) {
            return Some(Term::atom("now"));
        }
        let (callee, arguments) = match &node.kind {
            Kind::Group(inner) => return self.seconds_of(inner),
            Kind::Prefix { operator: "new", operand } => match &operand.kind {
                Kind::Call { callee, arguments } => (callee, &arguments[..]),
                _ => return None,
            },
            _ => return None,
        };
        self.note(node.span.start..callee.span.end, "new Date(x)", "x | fromdate");
        match (self.written(callee), arguments) {
            ("Date", []) => Some(Term::atom("now")),
            ("Date", [time]) => {
                let time = self.value(time)?;
                let shape = self.shape(&time);
                Some(time.piped(match () {
                    () if is_only(&shape, "number") => ". / 1000",
                    () if is_only(&shape, "string") => "fromdate",
                    () => "if type == \"number\" then . / 1000 else fromdate end",
                }))
            }
            _ => None,
        }
    }
}
