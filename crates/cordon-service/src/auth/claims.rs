//! Verifies an identity provider's JWT, and maps its claims to a user and roles.

use cordon_core::{ApiError, ErrorCode, Name, Roles, Time};
use cordon_store::{ClaimMapping, ClaimRule, IdentityProvider};
use jsonwebtoken::{Validation, errors::ErrorKind};
use serde_json::{Map, Value};

use crate::{error::Result, service::Service};

/// The prefix of a name that is the digest of a claim value.
const HASHED_NAME_PREFIX: &str = "id:";

/// The claims of an unexpired JWT that a provider signed for this server.
pub(super) struct Claims {
    values: Map<String, Value>,
    pub expires_at: Time,
}

/// A user whom the operator's claim mapping admits.
pub(super) struct MappedUser {
    pub name: Name,
    pub roles: Roles,
}

impl Service {
    pub(super) async fn verify_jwt(&self, provider: &IdentityProvider, jwt: &str, audience: &str) -> Result<Claims> {
        let header = jsonwebtoken::decode_header(jwt).ok().filter(|header| header.crit.is_none());
        let header = header.ok_or_else(|| invalid_token_error("has a malformed or unsupported header"))?;
        // `header.alg` is accepted only if one of the provider's public keys is for that algorithm.
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&provider.settings.issuer]);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        validation.validate_nbf = true;
        for key in self.signing_keys.get_matching_keys(provider, &header).await? {
            return match jsonwebtoken::decode(jwt, &key.decoding_key, &validation).map_err(|error| error.into_kind()) {
                Ok(decoded) => Claims::from_unexpired(decoded.claims, self.now()),
                Err(ErrorKind::InvalidSignature) => continue,
                Err(ErrorKind::InvalidAudience) => Err(invalid_token_error(&format!("was not issued for {audience}"))),
                Err(ErrorKind::ExpiredSignature) => Err(invalid_token_error("has expired")),
                Err(ErrorKind::ImmatureSignature) => Err(invalid_token_error("is not valid yet")),
                Err(_) => Err(invalid_token_error("lacks a valid `iss`, `sub`, `aud` or `exp`, or is malformed")),
            };
        }
        Err(invalid_token_error("is not signed with one of that provider's keys"))
    }

    pub(super) fn map_claims_to_user(&self, provider: &IdentityProvider, claims: &Claims) -> Result<MappedUser> {
        let ClaimMapping { user_claim, admit, roles } = &provider.settings.mapping;
        if admit.as_ref().is_some_and(|rules| !rules.iter().any(|rule| claims.matches_rule(rule))) {
            return Err(invalid_token_error("is for a user whom the operator has not admitted"));
        }
        let user =
            claims.get_string(user_claim).ok_or_else(|| invalid_token_error(&format!("has no `{user_claim}`")))?;
        if user_claim == "email" && !claims.has_value("email_verified", "true") {
            return Err(invalid_token_error("does not have `email_verified` set to true"));
        }
        let roles = roles.iter().filter(|(_, rule)| claims.matches_rule(rule)).map(|(role, _)| *role).collect();
        Ok(MappedUser { name: self.map_claim_to_name(provider, user)?, roles })
    }

    /// Returns `value` if it is a valid name, and its digest otherwise. A value that starts with `HASHED_NAME_PREFIX`
    /// is hashed too, so two values never map to the same name.
    pub(super) fn map_claim_to_name(&self, provider: &IdentityProvider, value: &str) -> Result<Name> {
        let is_reserved = value.starts_with(HASHED_NAME_PREFIX) || matches!(value, "." | "..");
        if !is_reserved && let Ok(name) = value.parse() {
            return Ok(name);
        }
        let digest = self.store.compute_digest("subject", &[provider.settings.issuer.as_bytes(), value.as_bytes()]);
        let hashed_name = format!("{HASHED_NAME_PREFIX}{:.32}", hex::encode(digest));
        hashed_name.parse().map_err(|_| invalid_token_error("has a claim that does not map to a valid name"))
    }
}

impl Claims {
    /// Checks `exp` again without leeway: the library's 60 seconds suit `nbf`, but would accept an expired token.
    fn from_unexpired(values: Map<String, Value>, now: Time) -> Result<Self> {
        let expiry_seconds = values.get("exp").and_then(Value::as_f64).unwrap_or_default();
        let expires_at = Time::from_millis((expiry_seconds * 1000.0) as i64);
        if expires_at <= now { Err(invalid_token_error("has expired")) } else { Ok(Self { values, expires_at }) }
    }

    /// Looks up `name` first as a whole key, which may be a URL, then as a dotted path such as `realm_access.roles`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        if let Some(value) = self.values.get(name) {
            return Some(value);
        }
        let mut path = name.split('.');
        let root = self.values.get(path.next()?)?;
        path.try_fold(root, |value, key| value.get(key))
    }

    /// Returns the claim `name` if it is a non-empty string.
    pub fn get_string(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// Whether the claim `name` equals `expected`, or is an array that contains it.
    pub fn has_value(&self, name: &str, expected: &str) -> bool {
        match self.get(name) {
            Some(Value::Array(items)) => items.iter().any(|item| is_scalar_equal(item, expected)),
            Some(value) => is_scalar_equal(value, expected),
            None => false,
        }
    }

    fn matches_rule(&self, rule: &ClaimRule) -> bool {
        self.has_value(&rule.claim, &rule.value)
    }
}

fn is_scalar_equal(value: &Value, expected: &str) -> bool {
    match value {
        Value::String(text) => text == expected,
        Value::Bool(_) | Value::Number(_) => expected.parse().is_ok_and(|expected: Value| *value == expected),
        _ => false,
    }
}

pub(super) fn invalid_token_error(reason: &str) -> ApiError {
    ErrorCode::Unauthenticated.with_detail(format!("The identity provider's token {reason}."))
}
