//! Values as people write them, and text that only resembles them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cordon_classify::{Classifier, Options};
use cordon_core::Text;
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{classify, mask_content};

pub const CASES: &str = include_str!("values.txt");

/// Fills the slots that keep key-shaped strings out of the repository.
pub fn fill_slots(case: &str) -> String {
    let rng = &mut StdRng::seed_from_u64(5);
    let hex: String = (0..40).map(|_| format!("{:x}", rng.random_range(0..16))).collect();
    let token = format!("ghp_{}", Alphanumeric.sample_string(rng, 36));
    let slots = [
        ("{key}", Alphanumeric.sample_string(rng, 32)),
        ("{line}", Alphanumeric.sample_string(rng, 64)),
        ("{hex}", hex),
        ("{base64 token}", STANDARD.encode(&token)),
        ("{base64 login}", STANDARD.encode("deploy:otter-lamp-9")),
        ("{token}", token),
        ("{private}", "PRIVATE KEY-----".to_owned()),
        ("⏎", "\n".to_owned()),
        ("{zero width}", "\u{200B}".to_owned()),
    ];
    slots.iter().fold(case.to_owned(), |case, (slot, value)| case.replace(slot, value))
}

#[test]
fn exactly_the_marked_spans_are_masked() {
    let mut mismatches = Vec::new();
    for case in CASES.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")).map(fill_slots) {
        let (title, content) = case.split_once(" ¦ ").unwrap_or(("", &case));
        let original = Text { title: title.to_owned(), ..Text::from_content(content.replace(['⟦', '⟧'], "")) };
        let mut findings = classify(&original, &Options::default()).findings;
        findings.retain(|finding| finding.category.is_value());
        findings.sort_by_key(|finding| finding.start);
        let mut marked = original.content.clone();
        for finding in findings.iter().rev() {
            marked.insert(finding.end as usize, '⟧');
            marked.insert(finding.start as usize, '⟦');
        }
        if marked != content {
            mismatches.push(marked);
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn long_credential_is_masked_to_its_last_character() {
    let key = Alphanumeric.sample_string(&mut StdRng::seed_from_u64(6), 5000);
    for prefix in ["password=", "Bearer ", "ghp_", "cordon_tok_"] {
        assert!(
            mask_content(&format!("{prefix}{key} ok"), &Options::default()).ends_with("[credential:1] ok"),
            "{prefix}"
        );
    }
}

#[test]
fn ordinary_names_contain_no_value() {
    let classifier = Classifier::rules_only();
    let names = "storefront acme/password-reset-2024 token-service/v2 C024BE91L:1712345678.123456 1712345678.123456 PAY-1182
        0198c0de-7b1a-7c3e-9f00-5d2b6c1e8a47 /home/dana/src/api-keys thread_{key} 19:{hex}@thread.tacv2 {hex} release-2026.10.03
        feature/login-page-2 phone-app account-4471 2026-10-03T10:15:00Z auth0|5f7c8ec7c33c6c004bbafe82";
    for name in fill_slots(names).split_whitespace() {
        assert!(!classifier.contains_value(name), "{name}");
    }
    for name in fill_slots("{token} dana@fernhill.org 219-09-9999 +447700900123 password:Otter9lamp").split(' ') {
        assert!(classifier.contains_value(name), "{name}");
    }
}
