use super::only_for;
use crate::binding::Bound;
use crate::capability::Effect;
use crate::config::{Reader, config};
use crate::node::{Call, CallKind, Declared, Kind, MAIN, Need, Reply, Shapes, Step, Work, only};
use crate::shape::Shape;
use crate::wording::with_article;
use crate::{Failure, Object, Text, Value, object};

config! {
    /// Runs source code on each item and emits what it returns. With `execution: once` it gets all
    /// items, and the elements of the array that it returns are emitted.
    pub(super) struct RunCode where check {
        /// A language that the host runs. Only `javascript` counts as a read.
        language: Text = "javascript",
        /// The source. It is never a binding.
        source: Text,
        /// More data, such as items of other nodes, which JavaScript reads as `values`.
        values: Option<Bound<Object>>,
        /// Whether the elements of an array that it returns for one item are emitted.
        split: bool = false,
        /// With `execution: once`: a key of each element that has the position of the input item that
        /// it descends from, or several. The key is taken out.
        origin: Option<Text>,
    }
}

fn check(config: &Object, reader: &mut Reader) {
    if matches!(config["language"].as_str(), Some("python" | "shell")) {
        only_for(config, reader, &["values"], "with JavaScript");
    }
}

impl Declared for RunCode {
    const NAME: &'static str = "code";
    const EMITS: &'static str = "what the code returns";
    const EXAMPLE: &'static str =
        r#"{"language": "javascript", "source": "return {double: item.total * 2};"}"#;
    const TARGET_KEYS: &'static [&'static str] = &["language"];

    fn acts_outside(config: &Value) -> bool {
        config["language"].as_str().is_some_and(|name| name != "javascript")
    }
}

impl Kind for RunCode {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let mut request = object! {"language" => &self.language, "source" => &self.source, "item" => work.item(0)};
        request.extend(work.once().then(|| ("items", work.items())));
        request.extend(
            self.values.as_ref().map(|it| it.get(work, 0)).transpose()?.map(|it| ("values", it)),
        );
        let effect = if self.language == "javascript" { Effect::Read } else { Effect::Execute };
        Ok(Call::new(CallKind::Code, request, effect).into())
    }

    fn resume(&self, work: &mut dyn Work, _: Value, replies: Vec<Reply>) -> Result<Step, Failure> {
        match only(replies)? {
            Value::Array(all) if work.once() || self.split => {
                all.into_iter().try_for_each(|v| work.emit_traced(v, self.origin.as_ref()))?
            }
            result => work.emit(MAIN, result)?,
        }
        Ok(Step::Done)
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Code { language: self.language.clone() }]
    }

    fn shape(&self, _: &dyn Shapes, _: usize) -> Shape {
        Shape::unknown()
    }
}

pub(crate) fn judge(request: &Object, result: Value) -> Reply {
    if request.contains_key("items") && result.as_array().is_none() {
        let found = with_article(result.type_name());
        let message = format!("with `execution: once` the code must return an array, not {found}");
        return Err(Failure::new("type_mismatch", message));
    }
    Ok(result)
}
