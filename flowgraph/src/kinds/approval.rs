use crate::binding::{Binding, Bound, Prose};
use crate::capability::RequestKind;
use crate::config::{choice, config};
use crate::node::{
    Action, Declared, Ending, ItemFlow, Kind, Question, Reply, ResultSource, Shapes, Step, Work,
    only,
};
use crate::shape::{Gap, Rest, Shape};
use crate::{Failure, Value, object};
use std::time::Duration;

config! {
    /// Asks a person about each item, all at once. It emits `{subject, approved, comment, by}`, with
    /// the subject as the reviewer edited it.
    pub(super) struct Approval {
        /// The question.
        message: Bound<Prose>,
        /// What the person sees and may edit; the item if absent.
        subject: Option<Binding>,
        /// How long to wait before the item leaves by `timeout`.
        deadline: Option<Duration>,
        /// `route` sends a rejection to `rejected`; `stop` ends the run as `rejected`.
        on_reject: OnReject = "route",
    }
}

choice! {
    pub(super) enum OnReject {
        Route = "route",
        Stop = "stop",
    }
}

const APPROVED: usize = 0;
const REJECTED: usize = 1;
const TIMEOUT: usize = 2;

impl Declared for Approval {
    const NAME: &'static str = "approval";
    const WAITS: bool = true;
    const EMITS: &'static str = "`{subject, approved, comment, by}`";
    const EXAMPLE: &'static str = r#"{"message": "Refund {{ item.name }}?", "deadline": "4h"}"#;
    const OUTPUTS: &'static [&'static str] = &["approved", "rejected", "timeout"];

    fn item_flow(_: &Value) -> ItemFlow {
        ItemFlow::Reviewed
    }
}

impl Kind for Approval {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let message = self.message.get(work, 0)?.0;
        let subject = self.subject.as_ref().map(|subject| work.eval(0, subject)).transpose()?;
        let subject = subject.unwrap_or_else(|| work.item(0).clone());
        let (kind, deadline, state) = (RequestKind::Approval, self.deadline, subject.clone());
        let question = Question { deadline, ..Question::new(kind, message, subject) };
        Ok(Step::Act { actions: vec![Action::Ask(question)], state })
    }

    fn resume(
        &self,
        work: &mut dyn Work,
        asked: Value,
        replies: Vec<Reply>,
    ) -> Result<Step, Failure> {
        let answer = only(replies)?;
        let port = answer["approve"]
            .as_bool()
            .map_or(TIMEOUT, |yes| if yes { APPROVED } else { REJECTED });
        let verdict = object! {
            "subject" => answer.get("subject").filter(|edit| !edit.is_null()).unwrap_or(&asked),
            "approved" => port == APPROVED,
            "comment" => &answer["comment"],
            "by" => &answer["by"],
        };
        if port == REJECTED && self.on_reject == OnReject::Stop {
            let comment = answer["comment"].as_str().map(|comment| format!(": {comment}"));
            let message = format!("a reviewer said no{}", comment.unwrap_or_default());
            let rejection = Failure::new("rejected", message).with_details(verdict);
            return Ok(Step::End(Ending::Rejected(rejection)));
        }
        work.emit(port, verdict.into())?;
        Ok(Step::Done)
    }

    fn all_at_once(&self) -> bool {
        true
    }

    fn shape(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        let subject =
            self.subject.as_ref().map_or_else(|| shapes.input(), |subject| shapes.of(subject));
        let text = Shape::of_type("string").or_gap(Gap::Null);
        // A reviewer may put anything in the subject's place.
        let fields = [
            ("subject", subject.opened()),
            ("approved", Shape::one_of([(port == APPROVED).into()])),
            ("comment", text.clone()),
            ("by", text),
        ];
        Shape::object(fields, Rest::Closed)
    }

    /// A reviewer may comment and edit.
    fn result_source(&self) -> ResultSource<'_> {
        ResultSource::Unknown
    }

    fn can_be_rejected(&self) -> bool {
        true
    }

    fn deadline(&self) -> Option<Duration> {
        self.deadline
    }
}
