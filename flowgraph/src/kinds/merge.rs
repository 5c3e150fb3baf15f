use super::only_for;
use crate::binding::Binding;
use crate::config::{Field, Positive, Reader, choice, config};
use crate::node::{Declared, ItemFlow, Kind, MAIN, Shapes, Step, Work};
use crate::shape::Shape;
use crate::wording::with_article;
use crate::{Failure, Object, Value, object};
use std::collections::HashMap;

config! {
    /// Brings branches together. `append` lists their items; the other modes combine the objects
    /// that come in by `left` and `right`, right over left, in left order.
    pub(super) struct Merge where check {
        /// `zip` pairs by position up to the shorter side, `cross` each with each, `join` by key.
        mode: Mode = "append",
        /// For `append`: `all`, or how many edges must deliver items before the node runs. Waits
        /// and approvals that lead only to it are then closed.
        wait: Quorum = "all",
        /// For `join`: the key of a left item. Null matches nothing.
        left_key: Option<Binding>,
        /// For `join`: the key of a right item.
        right_key: Option<Binding>,
        /// For `join`: which items without a partner are kept too. `unmatched` keeps only those.
        keep: Keep = "inner",
    }
}

choice! {
    pub(super) enum Mode {
        Append = "append",
        Zip = "zip",
        Cross = "cross",
        Join = "join",
    }
}

choice! {
    pub(super) enum Keep {
        Inner = "inner",
        Left = "left",
        Right = "right",
        Outer = "outer",
        Unmatched = "unmatched",
    }
}

#[derive(Clone, Debug)]
pub(super) struct Quorum(Option<usize>);

impl Field for Quorum {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let count = || Positive::read(value, &mut Reader::default()).map(|count| Some(count.0));
        let quorum = if *value == "all" { Some(None) } else { count() };
        quorum.map(Self).or_else(|| reader.invalid("must be `all` or a whole number from 1"))
    }

    fn schema() -> Object {
        let forms = vec![object! {"const" => "all"}, Positive::schema()];
        object! {"anyOf" => forms, "title" => "`all` or a number"}
    }
}

fn mode(written: &Value) -> Option<Mode> {
    if written.is_null() { Some(Mode::Append) } else { Mode::parse(written.as_str()?) }
}

fn check(config: &Object, reader: &mut Reader) {
    let Some(mode) = mode(&config["mode"]) else { return };
    if mode != Mode::Append && config["wait"] != "all" {
        only_for(config, reader, &["wait"], "with `mode: append`");
    }
    if mode == Mode::Join {
        reader.require(config, "left_key");
        reader.require(config, "right_key");
    } else {
        only_for(config, reader, &["left_key", "right_key", "keep"], "with `mode: join`");
    }
}

impl Declared for Merge {
    const NAME: &'static str = "merge";
    const EMITS: &'static str = "its input items, or pairs of them combined";
    const EXAMPLE: &'static str = r#"{"mode": "append", "wait": "all"}"#;
    const INPUTS: &'static [&'static str] = &["main", "left", "right"];
    const WHOLE_LIST: bool = true;
    const REARRANGES: bool = true;

    fn inputs(config: &Value) -> Option<&'static [&'static str]> {
        Some(if mode(&config["mode"])? == Mode::Append { &["main"] } else { &["left", "right"] })
    }

    fn item_flow(config: &Value) -> ItemFlow {
        match mode(&config["mode"]) {
            Some(Mode::Zip | Mode::Cross | Mode::Join) => ItemFlow::Combined,
            Some(Mode::Append) | None => ItemFlow::Mapped,
        }
    }

    fn needed_inputs(config: &Value) -> &'static [&'static str] {
        let keep = config["keep"].as_str().map_or(Some(Keep::Inner), Keep::parse);
        match (mode(&config["mode"]), keep) {
            (Some(Mode::Zip | Mode::Cross), _) => &["left", "right"],
            (Some(Mode::Join), Some(Keep::Inner)) => &["left", "right"],
            (Some(Mode::Join), Some(Keep::Left)) => &["left"],
            (Some(Mode::Join), Some(Keep::Right)) => &["right"],
            _ => &[],
        }
    }
}

impl Kind for Merge {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        if self.mode == Mode::Append {
            work.forward_all(MAIN)?;
            return Ok(Step::Done);
        }
        let keyed = work.each(|work, index| self.key(work, index))?;
        let (right, left): (Vec<_>, Vec<_>) =
            keyed.into_iter().partition(|(i, _)| work.is_right(*i));
        match self.mode {
            Mode::Zip => left.iter().zip(&right).try_for_each(|(l, r)| combine(work, l.0, r.0))?,
            Mode::Join => self.join(work, &left, &right)?,
            _ => {
                work.admit(left.len().saturating_mul(right.len()))?;
                for (left, _) in &left {
                    right.iter().try_for_each(|(right, _)| combine(work, *left, *right))?;
                }
            }
        }
        Ok(Step::Done)
    }

    fn quorum(&self) -> Option<usize> {
        self.wait.0
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        let (left, right) = (shapes.side(Some(false)), shapes.side(Some(true)));
        match self.keep {
            _ if self.mode == Mode::Append => shapes.input(),
            Keep::Inner => left.overlaid(&right),
            Keep::Left => left.overlaid(&right).or(&left),
            Keep::Right => left.overlaid(&right).or(&right),
            Keep::Outer => left.overlaid(&right).or(&shapes.input()),
            Keep::Unmatched => shapes.input(),
        }
    }
}

type Keyed = (usize, Value);

impl Merge {
    fn key(&self, work: &mut dyn Work, index: usize) -> Result<Value, Failure> {
        if work.item(index).as_object().is_none() {
            let (mode, found) = (self.mode.as_str(), with_article(work.item(index).type_name()));
            let message = format!("`{mode}` combines objects, but an item is {found}");
            return Err(Failure::new("type_mismatch", message));
        }
        let key = if work.is_right(index) { &self.right_key } else { &self.left_key };
        key.as_ref().map_or(Ok(Value::Null), |key| work.eval(index, key))
    }

    fn join(&self, work: &mut dyn Work, left: &[Keyed], right: &[Keyed]) -> Result<(), Failure> {
        let mut partners: HashMap<&Value, (Vec<usize>, bool)> = HashMap::new();
        for (index, key) in right.iter().filter(|(_, key)| !key.is_null()) {
            partners.entry(key).or_default().0.push(*index);
        }
        for (index, key) in left {
            if let Some((found, matched)) = partners.get_mut(key) {
                *matched = true;
                if self.keep != Keep::Unmatched {
                    found.iter().try_for_each(|right| combine(work, *index, *right))?;
                }
            } else if matches!(self.keep, Keep::Left | Keep::Outer | Keep::Unmatched) {
                work.forward(MAIN, *index)?;
            }
        }
        if matches!(self.keep, Keep::Right | Keep::Outer | Keep::Unmatched) {
            let alone = |(_, key): &&Keyed| !partners.get(key).is_some_and(|(_, matched)| *matched);
            right.iter().filter(alone).try_for_each(|(index, _)| work.forward(MAIN, *index))?;
        }
        Ok(())
    }
}

fn combine(work: &mut dyn Work, left: usize, right: usize) -> Result<(), Failure> {
    let both: Object = work.item(left).members().chain(work.item(right).members()).collect();
    work.emit_from(MAIN, both.into(), &[left, right])
}
