//! A user's own accounts at external services.

use cordon_core::{Name, api::*};
use uuid::Uuid;

use crate::{Client, Result};

impl Client {
    /// Stores the tokens in `connection` or, if it has none, starts the OAuth authorization code flow.
    pub async fn connect_provider(&self, provider: &Name, connection: &NewConnection) -> Result<ConnectionResponse> {
        self.post(&["v1", "connections", provider], connection)?.receive_json().await
    }

    pub async fn list_connections(&self) -> Result<ConnectionList> {
        self.get(&["v1", "connections"])?.receive_json().await
    }

    pub async fn disconnect_provider(&self, provider: &Name) -> Result<()> {
        self.delete(&["v1", "connections", provider])?.receive_empty().await
    }

    /// Calls the provider with the acting user's own token.
    pub async fn call_provider(&self, provider: &Name, call: &ProviderCall) -> Result<ProviderResponse> {
        self.post(&["v1", "tools", provider], call)?.receive_json().await
    }

    /// Fetches a pointer memory's text.
    pub async fn read_source(&self, id: Uuid) -> Result<ProviderResponse> {
        self.get(&["v1", "memories", &id.to_string(), "source"])?.receive_json().await
    }
}
