//! A cache of identity providers' signing keys. Keys come only from the registered URL, never from a URL in a token.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use cordon_core::ApiError;
use cordon_store::IdentityProvider;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header,
    jwk::{Jwk, KeyAlgorithm, PublicKeyUse},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::metadata::{FetchError, fetch_json};
use crate::error::{Result, unavailable_error};

/// How long a key is still accepted after its provider has removed it.
const CACHE_TTL: Duration = Duration::from_mins(5);
/// Replaces `CACHE_TTL` while the provider is unreachable.
const STALE_CACHE_TTL: Duration = Duration::from_hours(1);
/// Limits the fetches that tokens with unknown key ids can cause.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct SigningKeyCache {
    key_sets_by_url: Mutex<HashMap<String, watch::Sender<CachedKeySet>>>,
}

#[derive(Default)]
struct CachedKeySet {
    keys: Vec<Arc<SigningKey>>,
    /// When the last successful fetch ended.
    fetched_at: Option<Instant>,
    /// When the last fetch ended, successfully or not.
    attempted_at: Option<Instant>,
    is_fetching: bool,
}

pub(crate) struct SigningKey {
    id: Option<String>,
    algorithm: Option<KeyAlgorithm>,
    pub decoding_key: DecodingKey,
}

impl SigningKeyCache {
    /// Returns the keys of `provider` that may have signed a token with `header`.
    pub async fn get_matching_keys(
        &self,
        provider: &IdentityProvider,
        header: &Header,
    ) -> Result<Vec<Arc<SigningKey>>> {
        let url = &provider.settings.keys_url;
        let entry = self.get_or_create_entry(url);
        let fresh_keys = entry.borrow().find_matching_keys(header, CACHE_TTL);
        if !fresh_keys.is_empty() {
            return Ok(fresh_keys);
        }
        if entry.send_if_modified(|key_set| key_set.try_start_fetch(Instant::now())) {
            // A separate task, so that a client that disconnects does not cancel the fetch that others await.
            tokio::spawn(refresh_key_set(entry.clone(), url.clone()));
        }
        let mut receiver = entry.subscribe();
        let key_set = receiver.wait_for(|key_set| key_set.is_ready(header)).await.map_err(|_| key_fetch_error())?;
        let keys = key_set.find_matching_keys(header, STALE_CACHE_TTL);
        if keys.is_empty() && key_set.has_last_fetch_failed() { Err(key_fetch_error()) } else { Ok(keys) }
    }

    fn get_or_create_entry(&self, url: &str) -> watch::Sender<CachedKeySet> {
        let mut key_sets = self.key_sets_by_url.lock().unwrap_or_else(PoisonError::into_inner);
        key_sets.entry(url.to_owned()).or_default().clone()
    }
}

impl CachedKeySet {
    fn find_matching_keys(&self, header: &Header, max_age: Duration) -> Vec<Arc<SigningKey>> {
        let is_recent = self.fetched_at.is_some_and(|time| time.elapsed() < max_age);
        self.keys.iter().filter(|key| is_recent && key.matches_header(header)).cloned().collect()
    }

    /// Whether a lookup can stop waiting. An unreachable provider must not delay tokens that its stale keys can verify.
    fn is_ready(&self, header: &Header) -> bool {
        !self.is_fetching
            || (self.has_last_fetch_failed() && !self.find_matching_keys(header, STALE_CACHE_TTL).is_empty())
    }

    fn try_start_fetch(&mut self, now: Instant) -> bool {
        let is_due = !self.is_fetching && self.attempted_at.is_none_or(|time| now >= time + MIN_FETCH_INTERVAL);
        self.is_fetching |= is_due;
        is_due
    }

    fn has_last_fetch_failed(&self) -> bool {
        self.attempted_at != self.fetched_at
    }
}

impl SigningKey {
    /// Returns `None` for a key that is not for signatures, and for an HMAC key, with which any reader could sign.
    fn from_jwk(json: Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(json).ok()?;
        let decoding_key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        let is_for_signatures = jwk.common.public_key_use.is_none_or(|key_use| key_use == PublicKeyUse::Signature);
        is_for_signatures.then_some(Self { id: jwk.common.key_id, algorithm: jwk.common.key_algorithm, decoding_key })
    }

    fn matches_header(&self, header: &Header) -> bool {
        (header.kid.is_none() || header.kid == self.id)
            && self.decoding_key.family() == header.alg.family()
            && self.algorithm.is_none_or(|algorithm| algorithm == header.alg.into())
    }
}

async fn refresh_key_set(entry: watch::Sender<CachedKeySet>, url: String) {
    let result = fetch_signing_keys(&url).await;
    entry.send_modify(|key_set| {
        key_set.attempted_at = Some(Instant::now());
        key_set.is_fetching = false;
        match result {
            Ok(keys) => {
                key_set.keys = keys;
                key_set.fetched_at = key_set.attempted_at;
            }
            Err(error) => tracing::warn!(url, %error, "an identity provider's keys could not be fetched"),
        }
    });
}

/// Skips keys of an unsupported type, as RFC 7517 recommends.
pub(crate) async fn fetch_signing_keys(url: &str) -> std::result::Result<Vec<Arc<SigningKey>>, FetchError> {
    #[derive(Deserialize)]
    struct KeySet {
        keys: Vec<Value>,
    }
    let key_set: KeySet = fetch_json(url).await?;
    Ok(key_set.keys.into_iter().filter_map(SigningKey::from_jwk).map(Arc::new).collect())
}

fn key_fetch_error() -> ApiError {
    unavailable_error("The identity provider's keys could not be fetched.")
}
