//! Identity numbers, account and card numbers, and wallet addresses.

pub(super) mod checksums;
pub(super) mod digit_scan;
pub(super) mod formats;
pub(super) mod labelled_numbers;
pub(super) mod wallets;
