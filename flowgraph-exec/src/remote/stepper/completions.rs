//! The completions of pending calls. One that comes early stands among the answers, under the id
//! of the request that has yet to open.

use super::Stepper;
use crate::completion::{address_in, likely_requests};
use crate::error::AnswerError;
use crate::remote::completions::LAYERED;
use flowgraph::capability::Answer;
use flowgraph::{Text, Timestamp, Value};
use flowgraph_machine::machine::{Input, OpenRequest, ResultLimits, call_of_outcome_request};

impl Stepper {
    pub(super) fn complete(
        &mut self,
        now: Timestamp,
        key: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        let mut members = answer.as_object().clone();
        members.remove(LAYERED);
        let answer = Answer::from(members);
        let not_open = || AnswerError::NotOpen(key.into());
        let scope = self.machine().setup().context.scope();
        let address = address_in(scope, self.run_id(), key).map_err(|_| not_open())?;
        ResultLimits::from(&self.machine().flow().tables().limits).check(&answer)?;
        let goes_on = !self.is_cancelled || self.machine().has_writes_to_undo();
        let awaiting = self.request_for_completion(address).filter(|_| goes_on);
        let Some(id) = awaiting.filter(|id| !self.answers.contains_key(id)) else {
            let earlier = likely_requests(address).filter_map(|id| self.answers.get(id.as_str()));
            let earlier = earlier.filter(|earlier| earlier.is_completion()).last();
            return Err(earlier.cloned().map_or_else(not_open, AnswerError::Answered));
        };
        match self.session.request(&id) {
            Some((_, open)) if self.is_late(open, now) => return Err(not_open()),
            Some((ticket, _)) => self.accept(ticket, id, answer),
            None => {
                self.early_completions.insert(id.clone());
                self.answers.insert(id, answer);
            }
        }
        Ok(())
    }

    fn request_for_completion(&self, address: &str) -> Option<Text> {
        let takes_one = |id: &String| {
            self.session.request(id).is_some_and(|(_, open)| open.result_limits.is_some())
        };
        let searched = || Some(self.machine().request_for_completion(address)?.id().into());
        likely_requests(address).find(takes_one).map(Text::from).or_else(searched)
    }

    /// The input, unless it would leave a call in doubt whose completion has come.
    pub(super) fn unless_completed(&self, input: Input) -> Input {
        match self.machine().call_left_in_doubt(&input) {
            Some(call) if self.early_completions.contains(call.request.id()) => call.as_pending(),
            _ => input,
        }
    }

    /// The completion that came before this request has opened, if one did.
    pub(super) fn take_early_completion(&mut self, open: &OpenRequest) -> Option<Answer> {
        let id = self.early_completions.take(open.request.id())?;
        self.answers.get(&id).cloned()
    }

    /// Those that a call can still take, by the id of their request.
    pub(super) fn completions_to_hand_over(&self) -> Vec<(Text, Value)> {
        let is_awaited = |id: &&Text| {
            let request =
                call_of_outcome_request(id).and_then(|it| self.request_for_completion(it));
            request.as_ref() == Some(*id)
        };
        let with_answer = |id: &Text| Some((id.clone(), self.answers.get(id)?.clone().into()));
        self.early_completions.iter().filter(is_awaited).filter_map(with_answer).collect()
    }
}
