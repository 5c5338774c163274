//! Dispatches to the matcher for each kind of value.

use std::ops::Range;

use crate::values::contact::addresses::match_labelled_address_at;
use crate::values::contact::birth_dates::match_birth_date_at;
use crate::values::credentials::passwords::{match_login_password_at, match_password_at};
use crate::values::credentials::phrases::match_recovery_phrase_at;
use crate::values::credentials::secrets::{match_random_key_at, match_recovery_code_at, match_secret_at};
use crate::values::identifiers::labelled_numbers::match_labelled_number_at;
use crate::values::identifiers::wallets::match_labelled_wallet_at;
use crate::values::kind::ValueKind;
use crate::values::proximity::LabelProximity;

/// Returns the span of the value of `kind` that starts exactly at `start`, if any.
pub(crate) fn match_value_at(
    text: &str,
    start: usize,
    kind: ValueKind,
    proximity: LabelProximity,
) -> Option<Range<usize>> {
    match kind {
        ValueKind::Password => match_password_at(text, start, proximity),
        ValueKind::Login => match_login_password_at(text, start, proximity),
        ValueKind::Secret => match_secret_at(text, start, proximity),
        ValueKind::PossibleSecret => match_random_key_at(text, start, proximity),
        ValueKind::RecoveryCode => match_recovery_code_at(text, start, proximity),
        ValueKind::RecoveryPhrase => match_recovery_phrase_at(text, start),
        ValueKind::Wallet => match_labelled_wallet_at(text, start),
        ValueKind::BirthDate => match_birth_date_at(text, start, proximity),
        ValueKind::Address => match_labelled_address_at(text, start, proximity),
        ValueKind::Pin
        | ValueKind::Identity
        | ValueKind::Account
        | ValueKind::Card
        | ValueKind::CardCode
        | ValueKind::Phone
        | ValueKind::PossiblePhone => match_labelled_number_at(text, start, kind, proximity),
    }
}
