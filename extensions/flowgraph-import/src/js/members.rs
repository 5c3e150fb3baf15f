//! Reading a member.

use super::Outcome;
use super::term::{Level, Term, Type, Want};
use super::translator::Translator;
use super::tree::Js;
use crate::jq;

impl Translator<'_> {
    pub(super) fn member(&mut self, base: &Js, key: &Js, want: Want) -> Outcome<Term> {
        let base = self.term(base, Want::Receiver)?;
        let (name, at) = (key.text(), key.literal().and_then(|it| it.as_u64()));
        let lax = matches!(want, Want::Lax | Want::Receiver);
        match (&base.of, name) {
            (Type::Global(global, node), _) => {
                let name =
                    name.ok_or("a node or member that is chosen at run time cannot be translated")?;
                return self.global_member(global, node, name);
            }
            (Type::Parameters(all), _) => {
                let found =
                    name.map_or_else(|| all.elements().get(at? as usize), |name| all.get(name));
                let found = found.ok_or("it reads a parameter that the export leaves out")?;
                return Ok(Term::atom("null", Type::Parameters(found.clone())));
            }
            (Type::Time, Some(name)) => return super::dates::property(base, name),
            (Type::Time | Type::Date, _) => return Err("a date has no such member".into()),
            (Type::Any, Some("index" | "input" | "groups"))
                if base.code.rsplit(" | ").next().is_some_and(|it| it.starts_with("matched(")) =>
            {
                return Err("only the groups of a match can be read, by number".into());
            }
            (Type::Item, Some("json")) => return Ok(Term { of: Type::Object, ..base }),
            (Type::Item, _) | (Type::Any, Some("binary"))
                if base.of == Type::Item || base.code.starts_with('$') =>
            {
                return Err("items have only `json` here, and no binary data".into());
            }
            (Type::Items | Type::Array, Some("length")) => {
                self.throws |= base.of == Type::Array;
                return Ok(Term { impure: false, ..base.pipe("length", Type::Number) });
            }
            (Type::Items, _) if at.is_some() => {
                return Ok(base.step(&format!("[{}]", self.number(key)?.code), Type::Item));
            }
            _ => {}
        }
        let base = base.value()?;
        let is_object = base.of == Type::Object;
        // An item that is asked for by its position may be absent.
        self.throws |= !is_object || base.level != Level::Path;
        let step = match (name, at) {
            (Some(name), _) if is_object || name != "length" && name.parse::<u32>().is_err() => {
                Some(jq::step(name))
            }
            (_, Some(at)) if base.of == Type::Array => Some(format!("[{at}]")),
            _ => None,
        };
        let sure = is_object && !base.code.ends_with(']');
        if let Some(step) = step.filter(|_| !base.impure && (lax || sure && want == Want::Loose)) {
            return Ok(base.step(&step, Type::Any));
        }
        self.throws |= !sure;
        let key = self.value(key, Want::Exact)?.code;
        Ok(match name {
            _ if want == Want::Exact => {
                base.pipe(format!("member({key})"), Type::Any).impure_if(true)
            }
            Some("length") => Term { impure: false, ..base.pipe("size", Type::Any) },
            _ => base.pipe(format!("get({key})"), Type::Any),
        })
    }

    pub(super) fn optional(&mut self, base: &Js, rest: &Js, want: Want) -> Outcome<Term> {
        let skips = matches!(want, Want::Lax | Want::Receiver) && rest.only_reads();
        let base = match self.term(base, if skips { Want::Receiver } else { Want::Exact })? {
            item @ Term { of: Type::Item, .. } if item.code.ends_with(']') && !skips => {
                item.value()?
            }
            base => base,
        };
        if skips || base.of != Type::Any {
            self.base = Some(base);
            return self.term(rest, want);
        }
        // What is left of a member that is not undefined is pure, if its owner was.
        let impure = base.impure && !base.code.ends_with("\")");
        self.base = Some(Term::atom(".", Type::Any).impure_if(impure));
        let rest = self.value(rest, want)?;
        let function = if want == Want::Exact { "maybe" } else { "if_present" };
        let term = base.pipe(format!("{function}({})", rest.code), Type::Any);
        Ok(Term { impure: rest.impure || want == Want::Exact, ..term })
    }
}
