//! Tokens, users, apps and channels.

use cordon_core::{Name, Role, api::*};
use reqwest::Method;
use uuid::Uuid;

use crate::{Client, Error, Result};

impl Client {
    /// Returns the identity that this client's token authenticates.
    pub async fn get_identity(&self) -> Result<Identity> {
        self.get(&["v1", "me"])?.receive_json().await
    }

    pub async fn issue_token(&self, token: &NewToken) -> Result<IssuedToken> {
        self.post(&["v1", "tokens"], token)?.receive_json().await
    }

    /// Creates a one-time link that signs a person in to the console.
    pub async fn create_sign_in_link(&self, link: &NewSignInLink) -> Result<SignInLink> {
        self.post(&["v1", "sign-in-links"], link)?.receive_json().await
    }

    pub async fn list_tokens(&self, query: &PageQuery) -> Result<TokenPage> {
        self.get(&["v1", "tokens"])?.with_query(query).receive_json().await
    }

    /// Gives the token `id` a new secret. The tokens that it issued stay valid.
    pub async fn rotate_token(&self, id: Uuid) -> Result<IssuedToken> {
        self.build_request(Method::POST, &["v1", "tokens", &id.to_string(), "rotation"])?.receive_json().await
    }

    /// Revokes the token `id` and the tokens that it issued.
    pub async fn revoke_token(&self, id: Uuid) -> Result<()> {
        self.delete(&["v1", "tokens", &id.to_string()])?.receive_empty().await
    }

    pub async fn list_users(&self, query: &PageQuery) -> Result<UserPage> {
        self.get(&["v1", "users"])?.with_query(query).receive_json().await
    }

    /// Revokes the user's tokens and erases their private and conversation memories.
    pub async fn deactivate_user(&self, user: &Name) -> Result<ErasureResult> {
        self.delete(&["v1", "users", user])?.receive_json().await
    }

    /// Counts the memories that [`Self::deactivate_user`] would erase, and changes nothing.
    pub async fn preview_user_deactivation(&self, user: &Name) -> Result<ErasureResult> {
        self.send_dry_run("users", user).await
    }

    pub async fn remove_role(&self, user: &Name, role: Role) -> Result<()> {
        self.delete(&["v1", "users", user, "roles", &role.to_string()])?.receive_empty().await
    }

    pub async fn list_apps(&self, query: &PageQuery) -> Result<AppPage> {
        self.get(&["v1", "apps"])?.with_query(query).receive_json().await
    }

    pub async fn remove_app(&self, app: &Name) -> Result<()> {
        self.delete(&["v1", "apps", app])?.receive_empty().await
    }

    pub async fn list_channels(&self, query: &PageQuery) -> Result<ChannelPage> {
        self.get(&["v1", "channels"])?.with_query(query).receive_json().await
    }

    pub async fn get_channel(&self, channel: &Name) -> Result<Channel> {
        self.get(&["v1", "channels", channel])?.receive_json().await
    }

    /// Creates or updates a channel.
    pub async fn put_channel(&self, channel: &Name, change: &ChannelUpdate) -> Result<Channel> {
        self.put(&["v1", "channels", channel], change)?.receive_json().await
    }

    /// Deletes a channel and erases its memories.
    pub async fn delete_channel(&self, channel: &Name) -> Result<ErasureResult> {
        self.delete(&["v1", "channels", channel])?.receive_json().await
    }

    /// Counts the memories that [`Self::delete_channel`] would erase, and changes nothing.
    pub async fn preview_channel_deletion(&self, channel: &Name) -> Result<ErasureResult> {
        self.send_dry_run("channels", channel).await
    }

    async fn send_dry_run(&self, collection: &str, name: &Name) -> Result<ErasureResult> {
        // A server that does not declare `dry_run` ignores the parameter and deletes.
        let document = self.get_openapi_document().await?;
        let parameters = document.pointer(&format!("/paths/~1v1~1{collection}~1{{name}}/delete/parameters"));
        let mut parameters = parameters.and_then(|list| list.as_array()).into_iter().flatten();
        if !parameters.any(|parameter| parameter.get("name").is_some_and(|name| name == "dry_run")) {
            return Err(Error::RequestNotSent("the server does not support `dry_run`: upgrade the server first"));
        }
        let query = DryRunQuery { dry_run: Some(true) };
        self.delete(&["v1", collection, name])?.with_query(&query).with_idempotent(true).receive_json().await
    }

    pub async fn add_member(&self, channel: &Name, user: &Name, change: &MemberUpdate) -> Result<()> {
        self.put(&["v1", "channels", channel, "members", user], change)?.receive_empty().await
    }

    pub async fn remove_member(&self, channel: &Name, user: &Name) -> Result<()> {
        self.delete(&["v1", "channels", channel, "members", user])?.with_idempotent(true).receive_empty().await
    }
}
