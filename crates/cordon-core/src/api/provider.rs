//! Users' grants at outside services, and calls made with them. No response here holds a token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::memory::FindingSummary;
use crate::{Name, Time};

/// Tokens that the person already has, or nothing, to start the authorization-code flow.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnection {
    pub access_token: Option<String>,
    pub refresh_token: Option<String>,
    #[schema(minimum = 0)]
    pub expires_in: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum ConnectionResponse {
    Connected {
        id: Uuid,
    },
    /// Open `authorize_url` in a browser that is signed in to the console as the same person.
    AuthorizationRequired {
        authorize_url: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Connection {
    /// The audit's `credential_id`.
    pub id: Uuid,
    pub provider: Name,
    pub created_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ProviderSummary {
    pub name: Name,
    pub api: String,
    pub methods: Vec<String>,
    /// Whether it can be connected through the browser.
    pub authorizes: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ConnectionList {
    pub connections: Vec<Connection>,
    /// All that the operator has added.
    pub providers: Vec<ProviderSummary>,
    /// Always null: there is one page.
    pub next: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderCall {
    /// Default GET.
    pub method: Option<String>,
    /// Relative to the provider's API URL.
    pub path: String,
    /// Each value is a string, a number, a boolean, or a list of those.
    pub query: Option<BTreeMap<String, Value>>,
    /// Sent as JSON.
    pub body: Option<Value>,
}

/// The provider's response, masked as a private memory would be.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ProviderResponse {
    /// The provider's own HTTP status.
    pub status: u16,
    pub text: String,
    pub findings: Vec<FindingSummary>,
}
