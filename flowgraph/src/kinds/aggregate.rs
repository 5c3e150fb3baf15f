use crate::binding::Binding;
use crate::config::{Reader, config};
use crate::node::{Declared, ItemFlow, Kind, MAIN, Shapes, Step, Work};
use crate::shape::{Rest, Shape};
use crate::{Failure, Object, Text, Value, object};
use indexmap::IndexMap;

config! {
    /// Collects all items into one, `{items: [...]}`, also from an empty list. Grouped, it emits
    /// `{key, items}` for each key in first-seen order.
    pub(super) struct Aggregate where check {
        /// What to collect of each item; the item itself if absent.
        value: Option<Binding>,
        /// The key that holds the array.
        into: Text = "items",
        /// The key to group by.
        group_by: Option<Binding>,
    }
}

fn check(config: &Object, reader: &mut Reader) {
    if config.contains_key("group_by") && config["into"] == "key" {
        reader.reject("into", "cannot be `key`, which holds the key of each group");
    }
}

impl Declared for Aggregate {
    const NAME: &'static str = "aggregate";
    const EMITS: &'static str = "`{items: [...]}`, with `key` too if grouped";
    const EXAMPLE: &'static str = r#"{"group_by": "=item.name", "value": "=item.total"}"#;
    const WHOLE_LIST: bool = true;
    const REARRANGES: bool = true;

    fn item_flow(_: &Value) -> ItemFlow {
        ItemFlow::Combined
    }
}

impl Kind for Aggregate {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let entries = work.each(|work, index| {
            let key = self.group_by.as_ref().map(|key| work.eval(index, key)).transpose()?;
            let value = self.value.as_ref().map(|value| work.eval(index, value)).transpose()?;
            Ok((key, value.unwrap_or_else(|| work.item(index).clone())))
        })?;
        if work.count() == 0 {
            work.emit(MAIN, object! {&self.into => Vec::<Value>::new()}.into())?;
        }
        let mut groups: IndexMap<Option<Value>, (Vec<usize>, Vec<Value>)> = IndexMap::new();
        for (index, (key, value)) in entries {
            let (sources, values) = match groups.last_mut() {
                Some((last, group)) if *last == key => group,
                _ => groups.entry(key).or_default(),
            };
            sources.push(index);
            values.push(value);
        }
        for (key, (sources, values)) in groups {
            let group: Object = key.map(|key| ("key", key)).into_iter().collect();
            work.emit_from(MAIN, group.with(&self.into, values).into(), &sources)?;
        }
        Ok(Step::Done)
    }

    fn runs_on_empty(&self) -> bool {
        self.group_by.is_none()
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        let values = self.value.as_ref().map_or_else(|| shapes.input(), |value| shapes.of(value));
        let key = self.group_by.as_ref().map(|key| ("key".into(), shapes.of(key)));
        let list = Shape::array(values);
        let list =
            if self.runs_on_empty() && shapes.may_get_no_items() { list.or_empty() } else { list };
        Shape::object(key.into_iter().chain([(self.into.clone(), list)]), Rest::Closed)
    }
}
