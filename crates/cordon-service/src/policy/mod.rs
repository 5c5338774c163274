//! A tenant's and a person's policy.

mod names;
mod preview;
mod transaction;
mod update;
mod validate;

pub(crate) use names::{check_name, is_protected_name, protected_name_error};
