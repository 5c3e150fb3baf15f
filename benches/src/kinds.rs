//! Node kinds from a plugin. Each adds one to `n`, as the `transform` of the workload `chain` does.

use flowgraph::kind::{PluginKind, Unused};
use flowgraph::node::{Binding, Declared, Kind, MAIN, Pure, Step, Work, config};
use flowgraph::{Failure, Value};

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Counter {
    n: u64,
}

config! {
    /// Sets `n`, in the steps that `transform` takes.
    struct SetN {
        /// Its new value.
        n: Binding,
    }
}

impl Declared for SetN {
    const NAME: &'static str = "set_n";
    const EXAMPLE: &'static str = r#"{"n": 1}"#;
    const REARRANGES: bool = true;
}

impl Pure for SetN {
    const VERSION: u32 = 1;
}

impl Kind for SetN {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let n = work.eval(0, &self.n)?;
        let mut item = work.take(0);
        if let Value::Object(members) = &mut item {
            members.insert("n", n);
        }
        work.emit(MAIN, item)?;
        Ok(Step::Done)
    }
}

pub(crate) fn all() -> [PluginKind; 2] {
    let add_one = |_: &Unused, item: Counter| Ok(Counter { n: item.n + 1 });
    [PluginKind::pure("add_one", 1, add_one), PluginKind::of::<SetN>()]
}
