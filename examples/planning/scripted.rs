//! A stand-in for a model, so that the example runs offline.

use flowgraph::capability::{
    CallContext, Model, ModelReply, ModelRequest, Role, ToolCall, async_trait,
};
use flowgraph::{Failure, Value, value};

pub(crate) struct ScriptedModel;

const RISKS: &str = "An export can leak orders of other customers.\n\n\
    Check the owner of each row, and escape cells that a spreadsheet would read as formulas.";

#[async_trait]
impl Model for ScriptedModel {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let messages: Vec<_> = request.messages().collect();
        let Some((first, last)) = messages.first().zip(messages.last()) else {
            return Ok(ModelReply::new(""));
        };
        let call = |tool: &str, args: Value| ToolCall::new(tool, args);
        let calls = |calls: Vec<ToolCall>| ModelReply::new("").with_tool_calls(calls);
        // The briefing has each of the packet and the handoff as one line of JSON.
        let briefed = |key: &str| {
            let mut data = first.text().lines().filter_map(|line| line.parse::<Value>().ok());
            data.find_map(|data| data[key].as_text().cloned()).unwrap_or_default()
        };
        let plan = |extra: &str| {
            let steps =
                format!("1. Add an export route.\n2. Stream the rows.\n3. Add a button.{extra}");
            calls(vec![call("write_plan", value!({"plan": steps})), call("seal_plan", value!({}))])
        };
        Ok(match (context.node(), last.tool().filter(|_| last.role() == Role::Tool)) {
            ("clarify", None) => {
                let question = value!({"question": "Which format?", "options": ["CSV", "Excel"]});
                calls(vec![call("ask_user", question)])
            }
            ("clarify", _) => {
                ModelReply::new(value!({"scope": format!("Export as {}", last.text())}).to_string())
            }
            ("plan", None) => calls(vec![call("search_notes", value!({"word": "export"}))]),
            ("plan", Some("search_notes")) => plan(""),
            ("plan", _) if last.is_error() => plan("\n4. Do as the reviewer asks."),
            ("plan", _) => ModelReply::new("The plan is ready."),
            ("risks", _) => ModelReply::new(RISKS),
            (_, None) => {
                calls(vec![call("read_artifact", value!({"artifact": briefed("artifact")}))])
            }
            (_, Some("read_artifact")) => {
                let text = format!("# Plan\n\n{}\n\n# Risks\n\n{}\n", briefed("plan"), last.text());
                calls(vec![call("save_note", value!({"name": "brief", "text": text}))])
            }
            _ => ModelReply::new("The brief is saved."),
        })
    }
}
