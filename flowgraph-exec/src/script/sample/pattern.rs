//! A text that matches the `pattern` of a schema.

use flowgraph::{Schema, object};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

/// The most parts of a pattern that are visited, with their repeats.
const STEPS: usize = 1000;
/// What is taken from a class, in this order.
const USUAL: &[u8] = b"123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0";

/// `None` if `usual` matches already, or if no match is found. `variant` tells several apart.
pub(super) fn instead_of(usual: &str, pattern: &str, variant: usize) -> Option<String> {
    let schema = Schema::new(object! {"pattern" => pattern}).ok()?;
    let matches = |text: &str| schema.check(&text.into()).is_ok();
    if matches(usual) {
        return None;
    }
    let parsed = ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok()?;
    let mut writer = Writer { bytes: Vec::new(), steps: STEPS, variant };
    writer.write(&parsed)?;
    String::from_utf8(writer.bytes).ok().filter(|text| matches(text))
}

struct Writer {
    bytes: Vec<u8>,
    steps: usize,
    variant: usize,
}

impl Writer {
    fn write(&mut self, part: &Hir) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.bytes.extend(&literal.0),
            HirKind::Class(class) => self.bytes.push(member_of(class, self.variant)?),
            HirKind::Repetition(repeat) => {
                (0..repeat.min).try_for_each(|_| self.write(&repeat.sub))?
            }
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Alternation(forms) => self.write(forms.first()?)?,
        }
        Some(())
    }
}

fn member_of(class: &Class, variant: usize) -> Option<u8> {
    let class = match class {
        Class::Bytes(bytes) => bytes.clone(),
        Class::Unicode(characters) => characters.to_byte_class()?,
    };
    let has = |byte: &u8| class.iter().any(|range| (range.start()..=range.end()).contains(byte));
    let members: Vec<_> = USUAL.iter().copied().filter(has).collect();
    let other = || (b' '..=b'~').find(has);
    members.get(variant % members.len().max(1)).copied().or_else(other)
}
