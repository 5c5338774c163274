//! Access requests and publications.

use cordon_core::api::*;
use uuid::Uuid;

use crate::{Client, Result};

impl Client {
    /// The response contains the handle, which the server returns only once.
    pub async fn create_access_request(&self, request: &NewAccessRequest) -> Result<CreatedAccessRequest> {
        self.post(&["v1", "access-requests"], request)?.receive_json().await
    }

    pub async fn list_access_requests(&self, query: &AccessRequestQuery) -> Result<AccessRequestPage> {
        self.get(&["v1", "access-requests"])?.with_query(query).receive_json().await
    }

    /// Waits up to `wait` seconds, at most 60, for the request to be decided.
    pub async fn get_access_request(&self, id: Uuid, wait: Option<u32>) -> Result<AccessRequest> {
        self.get(&["v1", "access-requests", &id.to_string()])?.with_query(&WaitQuery { wait }).receive_json().await
    }

    pub async fn decide_access_request(&self, id: Uuid, decision: &AccessDecision) -> Result<AccessRequest> {
        self.post(&["v1", "access-requests", &id.to_string(), "decision"], decision)?.receive_json().await
    }

    pub async fn revoke_access_request(&self, id: Uuid) -> Result<AccessRequest> {
        self.delete(&["v1", "access-requests", &id.to_string()])?.receive_json().await
    }

    /// Consumes one of the grant's reads.
    pub async fn read_protected_details(&self, read: &ProtectedReadRequest) -> Result<ProtectedReadResponse> {
        self.post(&["v1", "protected-reads"], read)?.receive_json().await
    }

    pub async fn request_publication(&self, publication: &NewPublication) -> Result<Publication> {
        self.post(&["v1", "publications"], publication)?.receive_json().await
    }

    pub async fn list_publications(&self, query: &PublicationQuery) -> Result<PublicationPage> {
        self.get(&["v1", "publications"])?.with_query(query).receive_json().await
    }

    pub async fn decide_publication(&self, id: Uuid, decision: &PublicationDecision) -> Result<Publication> {
        self.post(&["v1", "publications", &id.to_string(), "decision"], decision)?.receive_json().await
    }

    pub async fn withdraw_publication(&self, id: Uuid) -> Result<Publication> {
        self.delete(&["v1", "publications", &id.to_string()])?.receive_json().await
    }

    /// Returns one page of published and withdrawn memories.
    pub async fn get_feed(&self, query: &PageQuery) -> Result<Feed> {
        self.get(&["v1", "published"])?.with_query(query).receive_json().await
    }
}
