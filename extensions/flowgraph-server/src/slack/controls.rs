//! The buttons and the field under an open request, and the answer that a click on one gives.

use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Object, Value, object, value};
use flowgraph_host::{FlowsError, Post};

const APPROVE: &str = "flowgraph_approve";
const REJECT: &str = "flowgraph_reject";
const REPLY: &str = "flowgraph_reply";
/// It is followed by the option's number, since no two buttons may have the same id.
const OPTION: &str = "flowgraph_option_";
const TOOK_EFFECT: &str = "flowgraph_took_effect";
const SEND_AGAIN: &str = "flowgraph_send_again";
const FAIL: &str = "flowgraph_fail";
/// Names both the field and its block.
const FIELD: &str = "flowgraph_field";

/// Slack's limits.
const MOST_BUTTONS: usize = 25;
const LONGEST_LABEL: usize = 75;

/// Whether a character would not show, or would reorder the text around it.
pub(super) fn hides(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => true,
        '\u{e0000}'..='\u{e007f}' => true,
        _ => c.is_control(),
    }
}

fn plain(text: &str) -> Value {
    value!({"type": "plain_text", "text": text, "emoji": false})
}

/// Its value is the post's id, and for an option a space and the option.
fn button(action: &str, label: &str, value: &str) -> Object {
    object! {"type" => "button", "action_id" => action, "value" => value, "text" => plain(label)}
}

fn row(buttons: Vec<Object>) -> Value {
    value!({"type": "actions", "elements": buttons})
}

fn field(label: &str) -> Value {
    let element = value!({"type": "plain_text_input", "action_id": FIELD, "multiline": true});
    value!({"type": "input", "block_id": FIELD, "label": plain(label), "element": element})
}

/// A button for each option of a question, if each can be shown as it is.
fn option_buttons(post: &Post) -> Option<Vec<Object>> {
    let options = post.request.subject()["options"].elements();
    let button = |(number, option): (usize, &Value)| {
        let text = option.as_str().filter(|text| !text.trim().is_empty())?;
        let fits = text.len() <= LONGEST_LABEL && !text.contains(hides);
        fits.then(|| button(&format!("{OPTION}{number}"), text, &format!("{} {text}", post.id)))
    };
    let buttons: Vec<_> = options.iter().enumerate().map(button).collect::<Option<_>>()?;
    (1..=MOST_BUTTONS).contains(&buttons.len()).then_some(buttons)
}

pub(super) fn blocks(post: &Post) -> Vec<Value> {
    let button = |action, label| button(action, label, &post.id);
    match post.request.kind() {
        RequestKind::Question => match option_buttons(post) {
            Some(buttons) => vec![row(buttons)],
            None => {
                vec![
                    field("Your answer"),
                    row(vec![button(REPLY, "Answer").with("style", "primary")]),
                ]
            }
        },
        RequestKind::OutcomeUnknown => vec![
            field("If it took effect: its result as JSON, or nothing for {}"),
            row(vec![
                button(TOOK_EFFECT, "It took effect"),
                button(SEND_AGAIN, "Send it again"),
                button(FAIL, "Fail it").with("style", "danger"),
            ]),
        ],
        _ => vec![row(vec![
            button(APPROVE, "Approve").with("style", "primary"),
            button(REJECT, "Reject").with("style", "danger"),
        ])],
    }
}

/// The id of the post and the answer, or `None` if the click is on something else.
pub(super) fn read_click(click: &Value) -> Option<(String, Result<Answer, FlowsError>)> {
    let action = &click["actions"][0];
    let value = action["value"].as_str().unwrap_or_default();
    let (post, option) = value.split_once(' ').unwrap_or((value, ""));
    let typed = click["state"]["values"][FIELD][FIELD]["value"].as_str().unwrap_or_default().trim();
    let invalid = |rule: &str| Err(FlowsError::Invalid(rule.into()));
    let answer = match action["action_id"].as_str()? {
        APPROVE => Ok(Answer::approve()),
        REJECT => Ok(Answer::reject()),
        SEND_AGAIN => Ok(Answer::retry()),
        FAIL => Ok(Answer::fail()),
        REPLY if typed.is_empty() => invalid("Type an answer first."),
        REPLY => Ok(Answer::value(typed)),
        TOOK_EFFECT if typed.is_empty() => Ok(Answer::value(Object::new())),
        TOOK_EFFECT => match typed.parse::<Value>() {
            Ok(result) => Ok(Answer::value(result)),
            Err(_) => invalid("The result must be JSON."),
        },
        other if other.starts_with(OPTION) => Ok(Answer::value(option)),
        _ => return None,
    };
    Some((post.into(), answer))
}

#[cfg(test)]
mod tests {
    use super::*;
    use flowgraph::capability::Request;

    /// Types this in the message's field, if it has one, and clicks its first button.
    fn answer(kind: RequestKind, subject: Value, typed: &str) -> Option<Answer> {
        let request = Request::new("id", "node", kind, "Which?").with_subject(subject);
        let post = value!({"id": "abc", "run": "r", "request": request, "at": flowgraph::Timestamp::now()});
        let blocks = blocks(&post.to_serde().unwrap());
        let typed = Object::new().with(FIELD, value!({"value": typed}));
        let values: Object = blocks
            .iter()
            .filter_map(|it| Some((it["block_id"].as_text()?, typed.clone())))
            .collect();
        let button = &blocks.last().unwrap()["elements"][0];
        let (id, answer) = read_click(&value!({"actions": [button], "state": {"values": values}}))?;
        assert_eq!(id, "abc");
        answer.ok()
    }

    #[test]
    fn a_question_has_a_button_for_each_option_that_fits_and_else_a_field() {
        let ask = |options: Value, typed| {
            answer(RequestKind::Question, value!({"options": options}), typed)
        };
        assert_eq!(ask(value!(["Dark red", "Blue"]), "typed"), Some(Answer::value("Dark red")));
        let many = (0..26).map(|number| number.to_string()).collect();
        for unfit in [Value::Null, many, value!(["a".repeat(76)]), value!(["a\u{202e}b"])] {
            assert_eq!(ask(unfit, " typed\n"), Some(Answer::value("typed")));
        }
        assert_eq!(ask(Value::Null, " "), None);
    }

    #[test]
    fn a_write_that_took_effect_gets_the_result_that_was_typed() {
        let result = |typed| answer(RequestKind::OutcomeUnknown, Value::Null, typed);
        assert_eq!(result(r#"{"id": 7}"#), Some(Answer::value(value!({"id": 7}))));
        assert_eq!(result(""), Some(Answer::value(Object::new())));
        assert_eq!(result("seven"), None);
    }
}
