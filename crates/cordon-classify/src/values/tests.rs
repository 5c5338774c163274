//! Generates examples from the rule tables, and asserts that each is detected in full.

use cordon_core::Category;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::contact::phones;
use super::credentials::commands::{ArgumentSyntax, PASSWORD_FLAGS};
use super::credentials::urls::SECRET_URL_PATHS;
use super::credentials::vendors::{Alphabet, VENDORS};
use super::identifiers::checksums;
use super::identifiers::formats::{FORMATS, IBAN_LENGTHS};
use super::kind::ValueKind;
use super::labels::definitions::LABELS;
use super::patterns::matches_layout;
use super::scanner::find_values;

fn generate_string(rng: &mut StdRng, length: usize, is_allowed: impl Fn(u8) -> bool) -> String {
    let alphabet: Vec<u8> = (0..128).filter(|&byte| is_allowed(byte)).collect();
    (0..length).map(|_| char::from(alphabet[rng.random_range(0..alphabet.len())])).collect()
}

fn generate_from_layout(rng: &mut StdRng, layout: &str) -> String {
    let matches_symbol = |byte: u8, symbol: char| matches_layout(&char::from(byte).to_string(), &symbol.to_string());
    layout.chars().map(|symbol| generate_string(rng, 1, |byte| matches_symbol(byte, symbol))).collect()
}

fn generate_valid_number(rng: &mut StdRng, layout: &str, is_valid: fn(&[u8]) -> bool) -> String {
    let remove_separators = |number: &str| number.bytes().filter(u8::is_ascii_alphanumeric).collect::<Vec<_>>();
    (0..2_000_000)
        .map(|_| generate_from_layout(rng, layout))
        .find(|number| is_valid(&remove_separators(number)))
        .expect(layout)
}

fn generate_key(rng: &mut StdRng) -> String {
    format!("7{}", generate_string(rng, 31, |byte| Alphabet::Base62.contains(byte)))
}

/// Returns the category of the detection that covers all of `value`.
fn find_covering_category(text: &str, value: &str) -> Option<Category> {
    let start = text.find(value).unwrap();
    let covering = find_values(&["", "", text])
        .into_iter()
        .find(|detection| detection.span.start <= start && start + value.len() <= detection.span.end);
    covering.map(|detection| detection.category)
}

fn assert_none_missed(missed: &[String]) {
    assert!(missed.is_empty(), "missed: {missed:#?}");
}

#[test]
fn every_vendor_key_is_detected_in_full() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut missed = Vec::new();
    assert!(VENDORS.len() >= 100);
    for &(vendor, prefixes, alphabet, min_length) in VENDORS {
        for prefix in prefixes.split(' ') {
            for (before, after) in [("Use ", " today."), ("設定は", "です"), ("{\"v\":\"a\\n", "\"}")] {
                let body =
                    generate_string(rng, min_length + 8, |byte| alphabet.contains(byte) && !b".:=~".contains(&byte));
                let key = format!("{prefix}{body}1");
                if find_covering_category(&format!("{before}{key}{after}"), &key) != Some(Category::Credential) {
                    missed.push(format!("{vendor}: {before}{key}"));
                }
            }
        }
    }
    assert_none_missed(&missed);
}

#[test]
fn every_number_format_is_found() {
    let rng = &mut StdRng::seed_from_u64(2);
    let mut missed = Vec::new();
    for format in FORMATS {
        for (layouts, suffix) in [(format.standalone_layouts, ""), (format.contextual_layouts, " She has no passport.")]
        {
            for layout in layouts.split_terminator('|') {
                // A uniformly random birth date would need too many attempts to be valid.
                let layout = if format.name.starts_with("China") {
                    layout.replace("#################", "######19##0#1####").replace(" ########", " 19##0#1#")
                } else {
                    layout.to_owned()
                };
                let number = generate_valid_number(rng, &layout, format.is_valid);
                if find_covering_category(&format!("She wrote {number} down.{suffix}"), &number)
                    != Some(format.category)
                {
                    missed.push(format!("{}: {number}", format.name));
                }
            }
        }
    }
    for entry in IBAN_LENGTHS.split(' ') {
        let (country, length) = entry.split_at(2);
        let layout = country.to_lowercase() + &"#".repeat(length.parse::<usize>().unwrap() - 2);
        let iban = generate_valid_number(rng, &layout, checksums::is_valid_iban);
        if find_covering_category(&format!("Use {iban} now."), &iban) != Some(Category::FinancialAccount) {
            missed.push(iban);
        }
    }
    for layout in phones::PHONE_LAYOUTS {
        let number = std::iter::repeat_with(|| generate_from_layout(rng, layout))
            .find(|number| !phones::is_toll_free(number))
            .unwrap();
        if find_covering_category(&format!("She wrote {number} down."), &number).is_none() {
            missed.push(number);
        }
    }
    assert_none_missed(&missed);
}

/// The samples are published by the issuers or in the standards.
#[test]
fn checksums_accept_published_samples_and_reject_a_changed_digit() {
    type Check = fn(&[u8]) -> bool;
    let samples: [(Check, &str); 16] = [
        (checksums::is_valid_luhn, "79927398713"),
        (checksums::is_valid_verhoeff, "2363"),
        (checksums::is_valid_iban, "GB82WEST12345698765432"),
        (checksums::is_valid_mod_11_10, "86095742719"),
        (checksums::is_valid_australia_tfn, "123456782"),
        (checksums::is_valid_belgium_national_number, "85073003328"),
        (checksums::is_valid_brazil_cpf, "11144477735"),
        (checksums::is_valid_chile_rut, "123456785"),
        (checksums::is_valid_china_resident_id, "11010519491231002X"),
        (checksums::is_valid_finland_hetu, "131052308T"),
        (checksums::is_valid_hong_kong_id, "A1234563"),
        (checksums::is_valid_italy_fiscal_code, "RSSMRA85T10A562S"),
        (checksums::is_valid_netherlands_bsn, "111222333"),
        (checksums::is_valid_spain_dni, "12345678Z"),
        (checksums::is_valid_taiwan_id, "A123456789"),
        (checksums::is_valid_uk_nhs_number, "9434765919"),
    ];
    for (is_valid, sample) in samples {
        let mut changed = sample.as_bytes().to_vec();
        *changed.iter_mut().rfind(|byte| byte.is_ascii_digit()).unwrap() ^= 1;
        assert!(is_valid(sample.as_bytes()) && !is_valid(&changed), "{sample}");
    }
}

fn generate_example(kind: ValueKind, rng: &mut StdRng) -> String {
    match kind {
        ValueKind::Password | ValueKind::Login => generate_from_layout(rng, "Otter!N#x@"),
        ValueKind::Secret | ValueKind::PossibleSecret | ValueKind::Wallet => generate_key(rng).to_lowercase(),
        ValueKind::Pin => generate_from_layout(rng, "M###"),
        ValueKind::RecoveryCode => generate_from_layout(rng, "N@#@-#@#@"),
        ValueKind::RecoveryPhrase => ["lemon", "otter", "canyon"].repeat(4).join(" "),
        ValueKind::Identity | ValueKind::Account => generate_from_layout(rng, "N#######"),
        ValueKind::Card => generate_from_layout(rng, "1### #### #### ####"),
        ValueKind::CardCode => generate_from_layout(rng, "###"),
        ValueKind::Phone | ValueKind::PossiblePhone => generate_from_layout(rng, "M##1 ###1"),
        ValueKind::BirthDate => generate_from_layout(rng, "1#/0N/19##"),
        ValueKind::Address => generate_from_layout(rng, "N# Lindero Alto"),
    }
}

#[test]
fn every_label_alias_resolves_to_its_value() {
    let rng = &mut StdRng::seed_from_u64(3);
    let mut missed = Vec::new();
    for label in LABELS {
        let context = label.required_context.and_then(|words| words.iter().next()).unwrap_or_default();
        for alias in label.aliases.split('|').map(|alias| alias.trim_matches(['*', ':'])) {
            let value = generate_example(label.kind, rng);
            let text = format!("{context}, {alias}: {value}");
            if find_covering_category(&text, &value).is_none() {
                missed.push(text);
            }
        }
    }
    assert_none_missed(&missed);
}

#[test]
fn secrets_after_every_flag_and_url_path_are_detected() {
    let rng = &mut StdRng::seed_from_u64(4);
    let mut lines = Vec::new();
    for flag in &PASSWORD_FLAGS {
        let prefix = match flag.argument {
            ArgumentSyntax::Attached => "",
            ArgumentSyntax::Password => " ",
            ArgumentSyntax::UserAndPassword => " ana:",
        };
        lines.extend(
            flag.programs.iter().map(|program| (format!("{program} {}{prefix}", flag.name), "otterlamp".to_owned())),
        );
    }
    lines.extend(SECRET_URL_PATHS.iter().map(|path| (format!("https://a.example/{path}"), generate_key(rng))));
    lines.retain(|(prefix, secret)| {
        find_covering_category(&format!("{prefix}{secret} x"), secret) != Some(Category::Credential)
    });
    assert_none_missed(&lines.into_iter().map(|(prefix, _)| prefix).collect::<Vec<_>>());
}
