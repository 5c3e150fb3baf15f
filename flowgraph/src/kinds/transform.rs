use super::only_for;
use crate::binding::Binding;
use crate::config::{Map, Reader, config};
use crate::node::{Declared, Kind, MAIN, Shapes, Step, Work};
use crate::shape::Shape;
use crate::wording::with_article;
use crate::{Failure, Object, Text, Value};
use smallvec::SmallVec;

config! {
    /// Changes keys of each item, or replaces it. With no config it passes items on.
    pub struct Transform where check {
        /// Keys to set on an object item. Every binding sees the item as it came in.
        set: Map<Binding>,
        /// Keys to remove from an object item.
        unset: Option<Vec<Text>>,
        /// A value to emit in the item's place.
        value: Option<Binding>,
    }
}

fn check(config: &Object, reader: &mut Reader) {
    if config.contains_key("value") {
        only_for(config, reader, &["set", "unset"], "without `value`");
    }
}

impl Declared for Transform {
    const NAME: &'static str = "transform";
    const REARRANGES: bool = true;
    const EMITS: &'static str = "one item for each item";
    const EXAMPLE: &'static str =
        r#"{"set": {"greeting": "Hello, {{ item.name }}"}, "unset": ["name"]}"#;
}

impl Kind for Transform {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        if let Some(value) = &self.value {
            let value = work.eval(0, value)?;
            work.emit(MAIN, value)?;
        } else if self.set.0.is_empty() && self.unset.as_ref().is_none_or(Vec::is_empty) {
            work.forward_all(MAIN)?;
        } else {
            let changed = self.change(work)?;
            work.emit(MAIN, changed)?;
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        match &self.value {
            Some(value) => shapes.of(value),
            None if self.set.0.is_empty() && self.unset.as_ref().is_none_or(Vec::is_empty) => {
                shapes.input()
            }
            None => {
                let set = self.set.0.iter().map(|(key, binding)| (key.clone(), shapes.of(binding)));
                shapes.input().edited(self.unset.as_deref().unwrap_or_default(), set)
            }
        }
    }
}

impl Transform {
    fn change(&self, work: &mut dyn Work) -> Result<Value, Failure> {
        if work.item(0).as_object().is_none() {
            let found = with_article(work.item(0).type_name());
            let message =
                format!("`set` and `unset` need an object, but the item is {found}; use `value`");
            return Err(Failure::new("type_mismatch", message));
        }
        let mut values = SmallVec::<[Value; 2]>::new();
        for (_, binding) in &self.set.0 {
            values.push(work.eval(0, binding)?);
        }
        let mut item = work.take(0);
        if let Value::Object(members) = &mut item {
            match self.unset.as_deref().unwrap_or_default() {
                few @ ([] | [_] | [_, _]) => few.iter().for_each(|key| _ = members.remove(key)),
                many => {
                    let gone: foldhash::HashSet<_> = many.iter().collect();
                    members.retain(|key, _| !gone.contains(key));
                }
            }
            for ((key, _), value) in self.set.0.iter().zip(&mut values) {
                members.insert(key, std::mem::take(value));
            }
        }
        Ok(item)
    }
}
