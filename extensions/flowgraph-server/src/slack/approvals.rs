//! Posting requests, and who may answer them.

use super::blocks;
use flowgraph::capability::{Answer, RequestKind, async_trait};
use flowgraph::{Failure, Value, value};
use flowgraph_connect::http::BuildError;
use flowgraph_connect::network::Network;
use flowgraph_connect::secrets::Secret;
use flowgraph_connect::slack::{Slack, SlackBuilder, SlackConnection};
use flowgraph_host::{Messenger, Post};

const PAGES: usize = 10;

/// Posts each approval, question and write whose outcome is unknown to a channel, with all that it
/// is about and the buttons that answer it.
#[derive(Clone, Debug)]
#[must_use]
pub struct SlackApprovals {
    builder: SlackBuilder,
    slack: Slack,
    channel: String,
    pub(super) signing_secret: Secret,
    users: Vec<String>,
    workspace: Option<String>,
}

impl SlackApprovals {
    /// Posts to the channel with this id. No one may answer until [`Self::allow_user`] or
    /// [`Self::allow_anyone_in`] says who.
    pub fn new(
        connection: SlackConnection,
        channel: impl Into<String>,
        signing_secret: impl Into<Secret>,
    ) -> Result<Self, BuildError> {
        let builder = Slack::builder().connection("approvals", connection);
        Ok(Self {
            slack: builder.clone().build()?,
            builder,
            channel: channel.into(),
            signing_secret: signing_secret.into(),
            users: Vec::new(),
            workspace: None,
        })
    }

    /// Posts through this proxy, and trusts its certificate authorities.
    pub fn network(self, network: Network) -> Result<Self, BuildError> {
        Ok(Self { slack: self.builder.clone().network(network).build()?, ..self })
    }

    /// Lets the user with this id answer.
    pub fn allow_user(mut self, id: impl Into<String>) -> Self {
        self.users.push(id.into());
        self
    }

    /// Lets every member of the workspace with this id answer. People of other workspaces, with
    /// whom the channel may be shared, cannot.
    pub fn allow_anyone_in(self, workspace: impl Into<String>) -> Self {
        Self { workspace: Some(workspace.into()), ..self }
    }

    pub(crate) fn allows_no_one(&self) -> bool {
        self.users.is_empty() && self.workspace.is_none()
    }

    /// `user` is that of a click. The click's own `team` is the app's workspace, whoever clicks.
    pub(super) fn allows(&self, user: &Value) -> bool {
        self.users.iter().any(|allowed| user["id"] == allowed.as_str())
            || self.workspace.as_ref().is_some_and(|own| user["team_id"] == own.as_str())
    }
}

#[async_trait]
impl Messenger for SlackApprovals {
    fn shows(&self, _: RequestKind) -> bool {
        true
    }

    async fn post(&self, post: &Post) -> Result<Value, Failure> {
        let message = blocks::open(post).with("channel", &self.channel);
        let posted = self.slack.call("chat.postMessage", &message.into()).await?;
        Ok(value!({"channel": posted["channel"], "ts": posted["ts"]}))
    }

    async fn find(&self, post: &Post) -> Result<Option<Value>, Failure> {
        // Slack's clock may be behind.
        let oldest = (post.at.as_micros() / 1_000_000 - 300).to_string();
        let mut args =
            flowgraph::object! {"channel" => &self.channel, "oldest" => oldest, "limit" => 200};
        for _ in 0..PAGES {
            let page = self.slack.call("conversations.history", &args.clone().into()).await?;
            if let Some(message) =
                page["messages"].elements().iter().find(|message| blocks::is_of(message, post))
            {
                return Ok(Some(value!({"channel": self.channel, "ts": message["ts"]})));
            } else if page["has_more"] != true {
                return Ok(None);
            }
            args.insert("cursor", &page["response_metadata"]["next_cursor"]);
        }
        Err(Failure::new("slack_error", "the channel has too many newer messages to look through"))
    }

    async fn close(
        &self,
        post: &Post,
        message: &Value,
        answer: Option<&Answer>,
    ) -> Result<(), Failure> {
        let update = blocks::closed(post, answer)
            .with("channel", &message["channel"])
            .with("ts", &message["ts"]);
        self.slack.call("chat.update", &update.into()).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_named_users_and_members_of_the_named_workspace_may_answer() {
        let no_one =
            SlackApprovals::new(SlackConnection::new("xoxb-token"), "C1", "secret").unwrap();
        let member = value!({"id": "U1", "team_id": "T1"});
        let guest = value!({"id": "U2", "team_id": "T2"});
        let unplaced = value!({"id": "U3"});
        let allowed =
            |slack: SlackApprovals| [&member, &guest, &unplaced].map(|it| slack.allows(it));
        assert_eq!(allowed(no_one.clone()), [false, false, false]);
        assert_eq!(allowed(no_one.clone().allow_user("U2")), [false, true, false]);
        assert_eq!(allowed(no_one.allow_anyone_in("T1")), [true, false, false]);
    }
}
