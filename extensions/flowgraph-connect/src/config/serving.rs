//! `[connections.webhook.*]`, `[people.*]` and `[approvals.slack]`, which a server uses.

use super::reader::{Entry, Read};
use crate::secrets::Secret;
use std::collections::HashMap;

const SHORTEST_TOKEN: usize = 16;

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
    /// The ids of the users who may answer.
    pub users: Vec<String>,
    /// The id of a workspace whose every member may answer.
    pub anyone_in: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct Serving {
    pub(super) webhooks: Vec<(String, Secret)>,
    pub(super) people: Vec<(String, Secret)>,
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
            people: people(root)?,
            #[cfg(feature = "slack")]
            approvals: root.optional("approvals", |all| {
                all.only(&["slack"])?;
                approvals(root, &all.require("slack")?)
            })?,
        })
    }
}

fn people(root: &Entry<'_>) -> Read<Vec<(String, Secret)>> {
    let mut people = Vec::new();
    let mut owners = HashMap::new();
    for (name, entry) in root.named("people")? {
        // Histories tell agents and Slack's users by a prefix with a colon.
        if name.trim().is_empty() || name.contains(|c: char| c == ':' || c.is_control()) {
            return Err(entry.fault("needs a name of one line, with no colon"));
        } else if name == "api" {
            return Err(entry.fault("has the name of the shared token; choose another"));
        }
        entry.only(&["token"])?;
        let written = entry.require("token")?;
        let token = filled(&written)?;
        // With mocks, a variable that is not set stays as it is written, and is refused later.
        if token.expose().trim().len() < SHORTEST_TOKEN && !token.expose().contains("${") {
            let fault = format!("must have at least {SHORTEST_TOKEN} characters; make it random");
            return Err(written.fault(&fault));
        }
        if let Some(other) = owners.insert(token.expose().trim().to_owned(), name) {
            return Err(written.fault(&format!("is that of `{other}` too; give each their own")));
        }
        people.push((name.to_owned(), token));
    }
    Ok(people)
}

fn filled(entry: &Entry<'_>) -> Read<Secret> {
    Some(entry.secret()?)
        .filter(|it| !it.expose().trim().is_empty())
        .ok_or_else(|| entry.fault("must not be empty"))
}

#[cfg(feature = "slack")]
fn approvals(root: &Entry<'_>, entry: &Entry<'_>) -> Read<SlackApprovalSettings> {
    entry.only(&["connection", "channel", "signing_secret", "users", "anyone_in"])?;
    let name = entry.require("connection")?;
    let found = root.get("connections").and_then(|all| all.get("slack")?.get(&name.text().ok()?));
    let found =
        found.ok_or_else(|| name.fault("must be the NAME of a `[connections.slack.NAME]`"))?;
    let users = entry.list("users", Entry::text)?;
    if let Some(empty) = entry.get("users").filter(|_| users.is_empty()) {
        return Err(empty.fault("is empty; name the users who may answer"));
    }
    let anyone_in = entry.optional("anyone_in", |workspace| match workspace.text() {
        Ok(id) if id.starts_with('T') && id.chars().all(|c| c.is_ascii_alphanumeric()) => Ok(id),
        _ => Err(workspace.fault("must be the id of a Slack workspace, such as \"T0123456789\"")),
    })?;
    Ok(SlackApprovalSettings {
        connection: super::connections::slack_connection(&found)?,
        channel: entry.require("channel")?.text()?,
        signing_secret: filled(&entry.require("signing_secret")?)?,
        users,
        anyone_in,
    })
}
