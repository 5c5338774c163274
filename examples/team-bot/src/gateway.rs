//! The Cordon calls that a chat bot's server makes, independent of the chat platform.

use anyhow::Result;
use cordon_client::{
    Client, Error, Name,
    api::{
        ChannelUpdate, MemberUpdate, NewConnection, NewMemory, NewToken, ProviderCall, ReplyCheckRequest, SearchMode,
        SearchRequest, TokenKind,
    },
};

/// A message to the bot. `user` and `channel` come from the platform's signed event, never from the text.
pub struct Message<'a> {
    pub user: Name,
    /// `None` in a direct message.
    pub channel: Option<Name>,
    pub text: &'a str,
}

pub struct Gateway {
    /// Holds the app token, which issues tokens and mirrors channels, and can read no memory.
    app: Client,
}

impl Gateway {
    pub fn new(app: Client) -> Self {
        Self { app }
    }

    pub async fn mirror_channel(&self, channel: &Name, members: Vec<Name>) -> Result<()> {
        let change = ChannelUpdate { members: Some(members), guests: Some(Vec::new()), external: Some(false) };
        self.app.put_channel(channel, &change).await?;
        Ok(())
    }

    pub async fn add_member(&self, channel: &Name, user: &Name, is_guest: bool) -> Result<()> {
        Ok(self.app.add_member(channel, user, &MemberUpdate { guest: Some(is_guest) }).await?)
    }

    pub async fn remove_member(&self, channel: &Name, user: &Name) -> Result<()> {
        Ok(self.app.remove_member(channel, user).await?)
    }

    /// A production bot sends the user a sign-in link instead, and never handles their `access_token`.
    pub async fn connect_calendar(&self, user: &Name, access_token: &str) -> Result<()> {
        let token = NewToken {
            kind: TokenKind::Person,
            user: Some(user.clone()),
            ttl_seconds: Some(60),
            ..NewToken::default()
        };
        let person = self.app.with_token(&self.app.issue_token(&token).await?.token)?;
        let grant = NewConnection { access_token: Some(access_token.to_owned()), ..NewConnection::default() };
        person.connect_provider(&"calendar".parse()?, &grant).await?;
        Ok(())
    }

    /// Returns the text that the bot posts in reply to `message`.
    pub async fn handle_message(&self, message: &Message<'_>) -> Result<String> {
        match self.execute_message(message).await {
            // Show an API error to the user. It must never be reported as an empty search result.
            Err(Error::Api(api_error)) => Ok(format!("I can't do that. {} ({})", api_error.detail, api_error.code)),
            result => Ok(result?),
        }
    }

    /// Issues a short-lived token for the user and channel of `message`, so that the gateway stores no user's token.
    async fn create_agent_client(&self, message: &Message<'_>) -> Result<Client, Error> {
        let token = NewToken {
            user: Some(message.user.clone()),
            agent: "team-bot".parse().ok(),
            channel: message.channel.clone(),
            ttl_seconds: Some(300),
            ..NewToken::default()
        };
        self.app.with_token(&self.app.issue_token(&token).await?.token)
    }

    async fn execute_message(&self, message: &Message<'_>) -> Result<String, Error> {
        let agent = self.create_agent_client(message).await?;
        if let Some(note) = message.text.strip_prefix("remember ") {
            let memory =
                agent.create_memory(&NewMemory { content: Some(note.to_owned()), ..NewMemory::default() }).await?;
            return Ok(format!("Noted, as a {} memory.", memory.audience));
        }
        if let Some(Ok(provider)) = message.text.strip_prefix("my ").map(str::parse) {
            let today = ProviderCall { path: "today".to_owned(), ..ProviderCall::default() };
            return Ok(agent.call_provider(&provider, &today).await?.text);
        }
        if let Some((channel, query)) = message.text.strip_prefix("tell #").and_then(|rest| rest.split_once(" about "))
        {
            let Ok(channel) = channel.parse() else { return Ok("That is no channel's name.".to_owned()) };
            return check_and_format_reply(
                &agent,
                ReplyCheckRequest { channel: Some(channel), ..draft_reply(&agent, query).await? },
            )
            .await;
        }
        check_and_format_reply(&agent, draft_reply(&agent, message.text).await?).await
    }
}

/// Quotes the best match. A production bot passes the result of `recall_context` to its model here.
async fn draft_reply(agent: &Client, query: &str) -> Result<ReplyCheckRequest, Error> {
    let search = SearchRequest {
        query: query.to_owned(),
        limit: Some(1),
        mode: Some(SearchMode::Keyword),
        ..SearchRequest::default()
    };
    let response = agent.search_memories(&search).await?;
    let text = match (response.results.first(), response.pointers.first()) {
        (Some(hit), _) => hit.memory.content.clone(),
        (None, Some(pointer)) => format!("There is a note on that in #{}. Ask me there.", pointer.channel),
        (None, None) => format!("I found nothing. {}", response.scope),
    };
    Ok(ReplyCheckRequest {
        channel: None,
        text,
        memory_ids: response.results.iter().map(|hit| hit.memory.id).collect(),
    })
}

/// Runs the reply check, which must be the last step before posting.
async fn check_and_format_reply(agent: &Client, reply: ReplyCheckRequest) -> Result<String, Error> {
    Ok(match (agent.check_reply(&reply).await?.code, reply.channel) {
        (Some(rejection_code), _) => format!("I won't post that there. ({rejection_code})"),
        (None, Some(channel)) => format!("(in #{channel}) {}", reply.text),
        (None, None) => reply.text,
    })
}
