//! Renders audit events as a timeline of sentences.

use askama::Template;
use cordon_core::api::AuditEvent;

use super::html::{self, Markup};

/// Each action's name, its phrase on success, and its phrase after "tried to". An unlisted action is displayed by name.
const ACTION_PHRASES: &[(&str, &str, &str)] = &[
    ("access.approve", "approved a request", "approve a request"),
    ("access.deny", "denied a request", "deny a request"),
    ("access.expire", "ended a request whose time was up", "end a request"),
    ("access.read", "read a protected detail", "read a protected detail"),
    ("access.request", "asked for a protected detail", "ask for a protected detail"),
    ("access.revoke", "revoked a request", "revoke a request"),
    ("app.add", "added the app", "add an app"),
    ("app.list", "listed the apps", "list the apps"),
    ("app.remove", "removed the app", "remove an app"),
    ("audit.read", "read the audit", "read the audit"),
    ("audit.verify", "checked the audit's chain", "check the audit's chain"),
    ("call.admit", "made a call", "make a call"),
    ("channel.change", "changed the channel", "change a channel"),
    ("channel.delete", "deleted the channel", "delete a channel"),
    ("channel.list", "listed channels", "list channels"),
    ("connection.add", "connected", "connect a provider"),
    ("connection.begin", "began to connect", "connect a provider"),
    ("connection.list", "listed connections", "list connections"),
    ("connection.refresh", "refreshed the connection to", "refresh a connection"),
    ("connection.remove", "disconnected", "disconnect a provider"),
    ("identity_provider.add", "added an identity provider", "add an identity provider"),
    ("identity_provider.remove", "removed an identity provider", "remove an identity provider"),
    ("provider.add", "added the provider", "add a provider"),
    ("provider.call", "called", "call a provider"),
    ("provider.remove", "removed the provider", "remove a provider"),
    ("conversation.end", "ended a conversation", "end a conversation"),
    ("entry.list", "listed entries", "list entries"),
    ("feed.read", "read the public feed", "read the public feed"),
    ("finding.dismiss", "dismissed finding", "dismiss a finding"),
    ("memory.erase", "erased memory", "erase a memory"),
    ("memory.file", "filed a copy", "file a copy"),
    ("memory.list", "browsed memory", "browse memory"),
    ("memory.original", "opened an original", "open an original"),
    ("memory.read", "read a memory", "read a memory"),
    ("memory.search", "searched", "search"),
    ("memory.withhold", "withheld a memory that it could not classify", "withhold a memory"),
    ("memory.write", "wrote a memory", "write a memory"),
    ("policy.change", "changed policy", "change policy"),
    ("policy.read", "read the policy", "read the policy"),
    ("publication.approve", "approved a publication", "approve a publication"),
    ("publication.deny", "denied a publication", "deny a publication"),
    ("publication.list", "looked at publications", "look at publications"),
    ("publication.request", "asked to publish a memory", "ask to publish a memory"),
    ("publication.withdraw", "withdrew a publication", "withdraw a publication"),
    ("reply.check", "checked a reply", "check a reply"),
    ("request.view", "looked at requests", "look at requests"),
    ("role.remove", "removed a role:", "remove a role"),
    ("sign_in.close", "signed out", "sign out"),
    ("sign_in.link", "got a sign-in link", "get a sign-in link"),
    ("sign_in.open", "signed in", "sign in"),
    ("text.classify", "tried the classifier", "use the classifier"),
    ("token.issue", "issued the token", "issue a token"),
    ("token.list", "listed tokens", "list tokens"),
    ("token.revoke", "revoked the token", "revoke a token"),
    ("token.rotate", "rotated the token", "rotate a token"),
    ("user.add", "added the user", "add a user"),
    ("user.deactivate", "deactivated", "deactivate a user"),
    ("user.list", "listed the users", "list the users"),
];

#[derive(Template)]
#[template(path = "partials/timeline.html")]
struct Timeline<'a> {
    events: &'a [AuditEvent],
    has_filter_links: bool,
}

impl Timeline<'_> {
    fn format_actor(&self, event: &AuditEvent) -> String {
        let is_operator_action = ["user.", "app.", "token.", "provider.", "identity_provider."]
            .iter()
            .any(|prefix| event.action.starts_with(prefix));
        let default_actor = if is_operator_action { "The operator" } else { "Cordon" };
        event.user.as_deref().or(event.app.as_deref()).unwrap_or(default_actor).to_owned()
    }

    fn format_action(&self, event: &AuditEvent) -> String {
        let phrases = ACTION_PHRASES.iter().find(|(action, ..)| *action == event.action);
        let (success_phrase, attempt_phrase) = phrases
            .map_or((&*event.action, &*event.action), |(_, success_phrase, attempt_phrase)| {
                (success_phrase, attempt_phrase)
            });
        if event.outcome == "ok" { success_phrase.to_owned() } else { format!("tried to {attempt_phrase}") }
    }

    fn format_target(&self, event: &AuditEvent) -> Option<String> {
        let target = event.target.clone()?;
        Some(if target.parse::<uuid::Uuid>().is_ok() { html::format_short_id(target) } else { target })
    }

    /// Formats the event's time as `HH:MM:SS` in UTC.
    fn format_time_of_day(&self, event: &AuditEvent) -> String {
        event.at.to_string().chars().skip("2027-01-31T".len()).take("09:30:00".len()).collect()
    }

    fn group_by_day(&self) -> Vec<&[AuditEvent]> {
        self.events.chunk_by(|previous, next| previous.at.format_date() == next.at.format_date()).collect()
    }
}

/// If `has_filter_links` is true, each event links to the audit page filtered by its request or memory.
pub(super) fn render_timeline(events: &[AuditEvent], has_filter_links: bool) -> Markup {
    Markup::from_template(&Timeline { events, has_filter_links })
}
