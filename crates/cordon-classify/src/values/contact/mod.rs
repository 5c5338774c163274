//! Contact details: e-mail addresses, telephone numbers, street addresses and birth dates.

pub(super) mod addresses;
pub(super) mod birth_dates;
pub(super) mod emails;
pub(super) mod phones;
mod street_words;
