//! `[connections.webhook.*]` and `[approvals.slack]`, which a server uses.

use super::reader::{Entry, Read};
use crate::secrets::Secret;

/// Where approvals are posted, and who may answer them.
#[cfg(feature = "slack")]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SlackApprovalSettings {
    /// The workspace.
    pub connection: crate::slack::SlackConnection,
    /// The channel's id.
    pub channel: String,
    /// The secret with which Slack signs a click.
    pub signing_secret: Secret,
    /// The ids of the users who may answer; if there are none, all who see the message may.
    pub users: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Serving {
    pub(super) webhooks: Vec<(String, Secret)>,
    #[cfg(feature = "slack")]
    pub(super) approvals: Option<SlackApprovalSettings>,
}

impl Serving {
    pub(super) fn read(root: &Entry<'_>) -> Read<Self> {
        let webhooks =
            root.optional("connections", |all| all.named("webhook"))?.unwrap_or_default();
        let webhook = |(name, entry): (&str, Entry<'_>)| {
            entry.only(&["secret"])?;
            Ok((name.into(), filled(&entry.require("secret")?)?))
        };
        Ok(Self {
            webhooks: webhooks.into_iter().map(webhook).collect::<Read<_>>()?,
            #[cfg(feature = "slack")]
            approvals: root.optional("approvals", |all| {
                all.only(&["slack"])?;
                approvals(root, &all.require("slack")?)
            })?,
        })
    }
}

fn filled(entry: &Entry<'_>) -> Read<Secret> {
    Some(entry.secret()?)
        .filter(|it| !it.expose().trim().is_empty())
        .ok_or_else(|| entry.fault("must not be empty"))
}

#[cfg(feature = "slack")]
fn approvals(root: &Entry<'_>, entry: &Entry<'_>) -> Read<SlackApprovalSettings> {
    entry.only(&["connection", "channel", "signing_secret", "users"])?;
    let name = entry.require("connection")?;
    let found = root.get("connections").and_then(|all| all.get("slack")?.get(&name.text().ok()?));
    let found =
        found.ok_or_else(|| name.fault("must be the NAME of a `[connections.slack.NAME]`"))?;
    let users = entry.list("users", Entry::text)?;
    if let Some(empty) = entry.get("users").filter(|_| users.is_empty()) {
        return Err(empty.fault("is empty; name a user, or remove it to allow all"));
    }
    Ok(SlackApprovalSettings {
        connection: super::connections::slack_connection(&found)?,
        channel: entry.require("channel")?.text()?,
        signing_secret: filled(&entry.require("signing_secret")?)?,
        users,
    })
}
