//! Authentication: bearer tokens, identity providers and console sessions.
//!
//! With an identity provider, a token's issuer determines the tenant, its subject the user, and the operator's claim
//! mapping the roles.

mod admission;
mod bearer;
mod claims;
mod federated_token;
mod identity_provider;
mod registration;
mod see_as;
mod sign_in;
mod single_sign_on;
mod token_summary;

pub use identity_provider::Resource;
pub use registration::{NewConsoleClient, RegistrationError, add_identity_provider, remove_identity_provider};
pub use see_as::SeeAsRoom;
pub use sign_in::{BrowserSession, SignInAccount, SignInPreview};
pub use single_sign_on::{SIGN_ON_PATH, SIGN_ON_TTL_SECONDS, SignOnAvailability, SignOnCallback, SignOnRedirect};
pub(crate) use token_summary::build_token_summary;
