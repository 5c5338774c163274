//! Seed data for `cordon demo --open`: a small team's memories and pending requests, created through the HTTP API.

use anyhow::Result;
use cordon_client::{
    AudienceKind, Client, Role,
    api::{
        AccessDecision, ChannelUpdate, CreatedAccessRequest, DecisionKind, MemoryStatus, NewAccessRequest, NewCopy,
        NewMemory, NewPublication, NewToken, ProtectedReadRequest, SearchRequest,
    },
};
use cordon_core::Text;
use uuid::Uuid;

use super::sandbox::Sandbox;

const CHANNEL: &str = "launch";

/// A note's title, content and tag.
type Note = [&'static str; 3];

const VENUE_NOTE: Note = [
    "Venue for the spring offsite",
    "We booked the Old Mill for 14 May. Their events manager is Dana, at dana.reyes@example.org. \
     Sam will join by video because he starts chemotherapy that week. Bring the projector.",
    "offsite",
];
const PRINTER_NOTE: Note = [
    "Paying the print shop",
    "The posters are due on Friday. Pay the deposit to IBAN GB82 WEST 1234 5698 7654 32, \
     and send the remittance to Tomas, at tomas.lind@example.com.",
    "suppliers",
];
const COURIER_NOTE: Note = [
    "Courier for the demo kits",
    "Pickups are on Tuesdays. If the gate is shut, call the driver on +44 20 7946 0958.",
    "suppliers",
];
const RELEASES_NOTE: Note = [
    "How we release",
    "We release on Wednesday mornings, behind a flag, and write the notes before we tag.",
    "engineering",
];
const CHECKLIST_NOTE: Note = [
    "Launch checklist",
    "The landing page is done. The demo video still needs captions, and the offsite slides a last read.",
    "launch",
];
const PRIVATE_NOTES: [Note; 2] = [
    [
        "Thursday mornings",
        "Keep Thursdays free until eleven. I have physiotherapy for my knee injury every week.",
        "calendar",
    ],
    [
        "How I like to work",
        "Short answers, with the decision first. I review documents in the afternoon.",
        "preferences",
    ],
];

/// Creates the seed data, and returns a client for Alice, who owns notes and is a reviewer and an admin.
pub async fn seed_sandbox(sandbox: &Sandbox) -> Result<Client> {
    let alice = Client::new(&sandbox.url, &sandbox.add_user("alice", &[Role::Admin, Role::Reviewer])?)?;
    let bob = alice.with_token(&sandbox.add_user("bob", &[])?)?;
    let mei = alice.with_token(&sandbox.add_user("mei", &[Role::Reviewer])?)?;
    let members = ["alice", "bob", "mei"].into_iter().map(str::parse).collect::<Result<_, _>>()?;
    alice.put_channel(&CHANNEL.parse()?, &ChannelUpdate { members: Some(members), ..ChannelUpdate::default() }).await?;
    let assistant = create_agent_client(&bob, "assistant", None).await?;
    let team_bot = create_agent_client(&mei, "team-bot", Some(CHANNEL)).await?;

    for note in PRIVATE_NOTES {
        create_note(&alice, note, AudienceKind::Private).await?;
    }
    create_note(&team_bot, CHECKLIST_NOTE, AudienceKind::Channel).await?;
    let releases_id = create_note(&mei, RELEASES_NOTE, AudienceKind::Workspace).await?;
    let courier_id = create_note(&alice, COURIER_NOTE, AudienceKind::Workspace).await?;
    let printer_id = create_note(&bob, PRINTER_NOTE, AudienceKind::Workspace).await?;
    let venue_id = create_note(&alice, VENUE_NOTE, AudienceKind::Workspace).await?;
    mei.copy_memory(venue_id, &NewCopy { audience: AudienceKind::Private, channel: None }).await?;
    for query in ["Where is the offsite?", "When are the posters due?", "When do we release?"] {
        for agent in [&assistant, &team_bot] {
            agent.search_memories(&SearchRequest { query: query.to_owned(), ..SearchRequest::default() }).await?;
        }
    }

    let denied_request = request_access(&assistant, venue_id, "Bob wonders why Sam is not coming.", 3600).await?;
    alice
        .decide_access_request(denied_request.id, &build_decision(DecisionKind::Deny, "That is for Sam to share."))
        .await?;
    // This read is expected to fail, and adds a denial to the audit log.
    let _ = assistant.read_protected_details(&ProtectedReadRequest { handle: denied_request.handle, wait: None }).await;
    let approved_request =
        request_access(&assistant, courier_id, "The driver is waiting at the wrong gate.", 3600).await?;
    mei.decide_access_request(approved_request.id, &build_decision(DecisionKind::Approve, "")).await?;
    assistant.read_protected_details(&ProtectedReadRequest { handle: approved_request.handle, wait: None }).await?;

    request_access(&assistant, venue_id, "Bob wants to confirm the booking and the number of rooms.", 3600).await?;
    request_access(&team_bot, printer_id, "Mei is sending the deposit today.", 4 * 3600).await?;
    bob.request_publication(&NewPublication { memory_id: releases_id, reason: "For the public handbook.".to_owned() })
        .await?;
    Ok(alice)
}

async fn create_agent_client(person: &Client, name: &str, channel: Option<&str>) -> Result<Client> {
    let token =
        NewToken { agent: Some(name.parse()?), channel: channel.map(str::parse).transpose()?, ..NewToken::default() };
    Ok(person.with_token(&person.issue_token(&token).await?.token)?)
}

async fn create_note(writer: &Client, [title, content, tag]: Note, audience: AudienceKind) -> Result<Uuid> {
    let text = Text { title: title.into(), content: content.into(), tags: vec![tag.into()], ..Text::default() };
    let id = writer.create_memory(&NewMemory { audience: Some(audience), ..text.into() }).await?.id;
    while writer.get_memory(id).await?.status == MemoryStatus::Pending {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    Ok(id)
}

async fn request_access(
    agent: &Client,
    memory_id: Uuid,
    reason: &str,
    ttl_seconds: u32,
) -> Result<CreatedAccessRequest> {
    let request =
        NewAccessRequest { memory_id, reason: reason.to_owned(), findings: None, ttl_seconds: Some(ttl_seconds) };
    Ok(agent.create_access_request(&request).await?)
}

fn build_decision(decision: DecisionKind, reason: &str) -> AccessDecision {
    AccessDecision { decision, reason: Some(reason.to_owned()), findings: None, reads: None, ttl_seconds: None }
}
