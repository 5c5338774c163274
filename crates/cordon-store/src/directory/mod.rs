//! Tenants, their users, apps and channels, and the credentials that identify a caller.

mod apps;
mod channels;
mod identity;
mod member_lists;
mod memberships;
mod name_condition;
mod sign_ins;
mod tenants;
mod token_status;
mod tokens;
mod url_values;
mod users;

pub use channels::ChannelState;
pub use identity::{ClaimMapping, ClaimRule, ConsoleClient, IdentityProvider, IdentitySettings};
pub use member_lists::{MEMBER_BATCH_SIZE, MemberList, PurgedMembers};
pub use sign_ins::SignInKind;
pub use token_status::TokenStatus;
pub use tokens::StoredToken;
pub use users::GuestSource;
