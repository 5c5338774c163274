//! A small chat gateway, and scripted events that simulate the chat platform.

mod calendar;
mod gateway;

use std::{io::Write, net::TcpListener};

use anyhow::Result;
use cordon_client::Client;
pub use gateway::{Gateway, Message};

enum Event {
    Heading(&'static str),
    DirectMessage(&'static str, &'static str),
    ChannelMessage(&'static str, &'static str),
    GuestJoined(&'static str),
    MemberLeft(&'static str),
    CalendarConnected,
}

const CHANNEL: &str = "launch";
const CHAT_SCRIPT: &[Event] = &[
    Event::Heading("A direct message is private."),
    Event::DirectMessage("alice", "remember My keynote draft opens with the lighthouse story."),
    Event::DirectMessage("alice", "keynote draft"),
    Event::DirectMessage("bob", "keynote draft"),
    Event::Heading("Nothing private reaches a channel, even for its owner."),
    Event::ChannelMessage("alice", "keynote draft"),
    Event::DirectMessage("alice", "tell #launch about keynote draft"),
    Event::Heading("A channel's notes are masked, and open only there."),
    Event::ChannelMessage("alice", "remember The banner printer is Dana, at dana.reyes@example.org."),
    Event::ChannelMessage("bob", "banner printer"),
    Event::DirectMessage("bob", "banner printer"),
    Event::Heading("A guest reads the channel, and closes the workspace in it."),
    Event::GuestJoined("gus"),
    Event::ChannelMessage("gus", "banner printer"),
    Event::ChannelMessage("alice", "holiday calendar"),
    Event::Heading("Whoever leaves is refused, from that moment."),
    Event::MemberLeft("bob"),
    Event::ChannelMessage("bob", "banner printer"),
];

const CALENDAR_SCRIPT: &[Event] = &[
    Event::Heading("A calendar is read with its own user's grant, and only in a direct message."),
    Event::CalendarConnected,
    Event::DirectMessage("alice", "my calendar"),
    Event::ChannelMessage("alice", "my calendar"),
    Event::DirectMessage("bob", "my calendar"),
];

/// Sends the chat script's events through a gateway that uses `app`, and writes the messages to `transcript`.
pub async fn run_chat_script(app: Client, transcript: &mut impl Write) -> Result<()> {
    run_script(CHAT_SCRIPT, app, transcript).await
}

/// Like [`run_chat_script`], for the calendar script. `listener` must be bound to the `calendar` provider's address.
pub async fn run_calendar_script(app: Client, listener: TcpListener, transcript: &mut impl Write) -> Result<()> {
    calendar::spawn_mock_server(listener);
    run_script(CALENDAR_SCRIPT, app, transcript).await
}

async fn run_script(script: &[Event], app: Client, transcript: &mut impl Write) -> Result<()> {
    let gateway = Gateway::new(app);
    let channel = CHANNEL.parse()?;
    gateway.mirror_channel(&channel, vec!["alice".parse()?, "bob".parse()?]).await?;
    for event in script {
        match *event {
            Event::Heading(heading) => writeln!(transcript, "\n== {heading}")?,
            Event::DirectMessage(user, text) => {
                let reply = gateway.handle_message(&Message { user: user.parse()?, channel: None, text }).await?;
                writeln!(transcript, "[direct]  {user}: {text}\n          bot: {reply}")?;
            }
            Event::ChannelMessage(user, text) => {
                let message = Message { user: user.parse()?, channel: Some(channel.clone()), text };
                writeln!(
                    transcript,
                    "[#{channel}] {user}: {text}\n          bot: {}",
                    gateway.handle_message(&message).await?
                )?;
            }
            Event::GuestJoined(user) => {
                gateway.add_member(&channel, &user.parse()?, true).await?;
                writeln!(transcript, "[#{channel}] {user} joins as a guest")?;
            }
            Event::CalendarConnected => {
                gateway.connect_calendar(&"alice".parse()?, calendar::ALICES_TOKEN).await?;
                writeln!(transcript, "[direct]  alice connects her calendar")?;
            }
            Event::MemberLeft(user) => {
                gateway.remove_member(&channel, &user.parse()?).await?;
                writeln!(transcript, "[#{channel}] {user} leaves")?;
            }
        }
    }
    Ok(())
}
