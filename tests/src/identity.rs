//! A mock OpenID Connect provider on loopback, with generated signing keys.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use aws_lc_rs::{digest, rsa};
use base64::prelude::*;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{Stub, StubRequest, StubResponse};

pub struct SigningKey {
    pub header: Header,
    /// The public key as a JWK.
    pub public: Value,
    private: EncodingKey,
}

impl SigningKey {
    /// `algorithm` is RS256, ES256, EdDSA or HS256.
    pub fn generate(algorithm: Algorithm) -> Self {
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let (private, mut public) = match algorithm {
            Algorithm::RS256 => {
                let pair = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
                let parts = rsa::PublicKeyComponents::<Vec<u8>>::from(pair.public_key());
                // `jsonwebtoken` expects PKCS #1, which follows a 26-byte prefix in PKCS #8.
                let private = EncodingKey::from_rsa_der(&pair.as_der().unwrap().as_ref()[26..]);
                (private, json!({"kty": "RSA", "n": encode(&parts.n), "e": encode(&parts.e), "alg": "RS256"}))
            }
            Algorithm::ES256 => {
                let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                let private = EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref());
                (private, json!({"kty": "EC", "crv": "P-256", "x": encode(x), "y": encode(y)}))
            }
            Algorithm::EdDSA => {
                let pair = Ed25519KeyPair::generate().unwrap();
                let private = EncodingKey::from_ed_der(pair.to_pkcs8v1().unwrap().as_ref());
                (private, json!({"kty": "OKP", "crv": "Ed25519", "x": encode(pair.public_key().as_ref())}))
            }
            _ => {
                let secret: [u8; 32] = rand::random();
                (EncodingKey::from_secret(&secret).unwrap(), json!({"kty": "oct", "k": encode(&secret)}))
            }
        };
        let header = Header { kid: Some(Uuid::new_v4().to_string()), ..Header::new(algorithm) };
        public["kid"] = json!(header.kid);
        Self { header, public, private }
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.private).unwrap()
    }
}

#[derive(Default)]
pub struct ProviderState {
    pub published_keys: Vec<Value>,
    pub key_fetch_count: usize,
    pub is_down: bool,
    /// The `Authorization` header of the last call to the token endpoint.
    pub client_credentials: String,
    issuer: String,
    /// Maps each authorization code to its authorization request's query and its ID token.
    codes: HashMap<String, (HashMap<String, String>, String)>,
}

pub struct IdentityProvider {
    pub issuer: String,
    pub key: SigningKey,
    state: Arc<Mutex<ProviderState>>,
    _server: Stub,
}

impl IdentityProvider {
    pub fn start() -> Self {
        let (key, state) = (SigningKey::generate(Algorithm::ES256), Arc::<Mutex<ProviderState>>::default());
        let server_state = state.clone();
        let server = Stub::start(move |request| server_state.lock().unwrap().respond(request));
        // A port can be reused within one test run, but issuers must be unique.
        let issuer = format!("{}/{}", server.url, Uuid::new_v4());
        let published_keys = vec![json!({"kty": "unknown"}), key.public.clone()];
        *state.lock().unwrap() = ProviderState { published_keys, issuer: issuer.clone(), ..ProviderState::default() };
        Self { issuer, key, state, _server: server }
    }

    pub fn lock_state(&self) -> MutexGuard<'_, ProviderState> {
        self.state.lock().unwrap()
    }

    /// Returns claims for the subject `alice`, valid for an hour, merged with `overrides`. A null removes a claim.
    pub fn build_claims(&self, overrides: Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims = json!({"iss": self.issuer, "sub": "alice", "exp": expiry, "jti": Uuid::new_v4()});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(overrides.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }

    /// Returns an authorization code for the authorization request `query`, which can be exchanged for `id_token`.
    pub fn issue_code(&self, query: &HashMap<String, String>, id_token: String) -> String {
        let code = Uuid::new_v4().to_string();
        self.lock_state().codes.insert(code.clone(), (query.clone(), id_token));
        code
    }
}

impl ProviderState {
    fn respond(&mut self, request: StubRequest) -> StubResponse {
        let endpoint_url = |path: &str| format!("{}/{path}", self.issuer);
        match request.path.rsplit('/').next().unwrap() {
            _ if self.is_down => (503, Value::Null),
            "openid-configuration" => {
                let metadata = json!({
                    "issuer": self.issuer,
                    "jwks_uri": endpoint_url("keys"),
                    "authorization_endpoint": endpoint_url("authorize"),
                    "token_endpoint": endpoint_url("token"),
                });
                (200, metadata)
            }
            "keys" => {
                self.key_fetch_count += 1;
                (200, json!({"keys": self.published_keys}))
            }
            "token" => self.exchange_code(request),
            _ => (404, Value::Null),
        }
    }

    fn exchange_code(&mut self, request: StubRequest) -> StubResponse {
        self.client_credentials = request.authorization;
        let verifier = digest::digest(&digest::SHA256, request.fields["code_verifier"].as_bytes());
        match self.codes.remove(&request.fields["code"]) {
            Some((query, id_token))
                if query["code_challenge"] == BASE64_URL_SAFE_NO_PAD.encode(verifier)
                    && query["redirect_uri"] == request.fields["redirect_uri"] =>
            {
                (200, json!({"access_token": "unused", "token_type": "Bearer", "id_token": id_token}))
            }
            _ => (400, json!({"error": "invalid_grant"})),
        }
    }
}
