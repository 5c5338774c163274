//! Sample memory contents.

use rand::distr::{Alphanumeric, SampleString};

pub const EMAIL: &str = "dana.whitlock@fernhill-mail.com";
pub const PHONE: &str = "+44 7400 123456";
/// Has two findings: [`EMAIL`] is number 1 and [`PHONE`] number 2.
pub const CONTACT_NOTE: &str =
    "Courier contact is dana.whitlock@fernhill-mail.com or call +44 7400 123456 at the gate.";
/// Has no finding.
pub const PLAIN_NOTE: &str = "The walnut shelf arrives on Thursday.";
/// One sentence, in the topic `health`.
pub const HEALTH_NOTE: &str = "Priya was diagnosed with diabetes and takes insulin every morning.";

/// Returns a random string in the format of a GitHub token.
pub fn generate_credential() -> String {
    format!("{}_{}", "ghp", Alphanumeric.sample_string(&mut rand::rng(), 36))
}
