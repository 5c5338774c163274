//! Property tests on random records, built from the cases in `values.txt` and characters special to the scanners.
//!
//! To fuzz for longer: `FUZZ_SEED=7 FUZZ_CASES=1000000 cargo test --release -p cordon-classify properties`.

use cordon_classify::{Classifier, Options, TenantRules, render};
use cordon_core::{Category, Finding, FindingState, Text};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::classify;
use crate::values::{CASES, fill_slots};

pub fn build_config() -> ProptestConfig {
    let read_env_number = |name| std::env::var(name).ok().and_then(|value| value.parse::<u32>().ok());
    let rng_seed = RngSeed::Fixed(read_env_number("FUZZ_SEED").unwrap_or(1).into());
    ProptestConfig {
        cases: read_env_number("FUZZ_CASES").unwrap_or(1000),
        rng_seed,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn arbitrary_record() -> impl Strategy<Value = Text> {
    let cases: Vec<String> = CASES.lines().map(|case| fill_slots(case).replace(['⟦', '⟧'], "") + " ").collect();
    let case_fragment = (select(cases.clone()), any::<Index>(), any::<Index>()).prop_map(|(case, start, length)| {
        let count = case.chars().count();
        case.chars().skip(start.index(count)).take(1 + length.index(count)).collect()
    });
    let special_strings = vec![
        "[contact:1]",
        "[withheld:2]",
        "[health:",
        "Ana has cancer. ",
        "Bluebird",
        "\u{200B}",
        "\r\n",
        "\0",
        "%40",
        "é",
        "語",
        "１",
    ];
    let fragment = prop_oneof![
        3 => select(cases),
        4 => case_fragment,
        2 => select(special_strings).prop_map(str::to_owned),
        2 => "[-0-9 .,:=@()\"'\\\\/+|\n]{1,6}",
        1 => any::<String>(),
    ];
    let text = |max_fragments| {
        prop::collection::vec(fragment.clone(), 0..max_fragments).prop_map(|fragments| fragments.concat())
    };
    (text(3), text(8), prop::collection::vec(text(2), 0..2)).prop_map(|(title, content, tags)| Text {
        title,
        content,
        tags,
        ..Text::default()
    })
}

fn collect_parts(text: &Text) -> Vec<&str> {
    text.parts().collect()
}

fn describe_findings(original: &Text, findings: &[Finding]) -> String {
    format!("{:?} {findings:?}", collect_parts(original))
}

proptest! {
    #![proptest_config(build_config())]

    #[test]
    fn projection_has_no_findings_and_restores_to_its_original(
        original in arbitrary_record(),
        name_topics: bool,
        protect: bool,
    ) {
        let options = Options { name_topics, protect, ..Options::default() };
        let classified = classify(&original, &options);
        let (projection, mut findings) = (classified.projection.into_text(), classified.findings);
        prop_assert_eq!(&render(&original, &findings, &[], name_topics), &projection);
        let again = classify(&projection, &options).findings;
        prop_assert!(again.is_empty(), "{}", describe_findings(&projection, &again));

        let numbers: Vec<u32> = findings.iter().map(|finding| finding.number).collect();
        prop_assert!(numbers.iter().copied().eq(1..=numbers.len() as u32));
        let restored = render(&original, &findings, &numbers, name_topics);
        findings.retain(|finding| finding.category == Category::Credential);
        prop_assert_eq!(&restored, &render(&original, &findings, &[], name_topics));
        prop_assert!(!findings.is_empty() || restored == original);
    }

    #[test]
    fn reclassification_is_idempotent(
        original in arbitrary_record(),
        keep_previous: bool,
        has_shown_categories: bool,
        dismissed: Index,
    ) {
        let tenant = TenantRules::new(&["bluebird".into()], &["v[0-9]".into()], &["219-09-9999".into()]).unwrap();
        let shown: &[Category] = if has_shown_categories { &[Category::Contact, Category::Health] } else { &[] };
        let options = Options { tenant: Some(&tenant), shown, keep_previous, ..Options::default() };
        let mut previous = classify(&original, &options).findings;
        let again = Options { previous: &previous, ..options.clone() };
        prop_assert_eq!(&classify(&original, &again).findings, &previous, "{:?}", collect_parts(&original));
        let is_current = Classifier::rules_only().is_classification_current(&original, &again);
        prop_assert!(is_current, "{}", describe_findings(&original, &previous));

        if !previous.is_empty() {
            let index = dismissed.index(previous.len());
            previous[index].state = FindingState::Dismissed;
            let after = classify(&original, &Options { previous: &previous, ..options }).findings;
            prop_assert!(after.contains(&previous[index]), "{}", describe_findings(&original, &after));
        }
    }
}

#[test]
fn fifty_thousand_findings_in_one_record_get_distinct_numbers() {
    let content: String = (0..50_000).map(|number| format!("u{number}@fernhill.org\n")).collect();
    let classified = classify(&Text::from_content(content), &Options::default());
    assert_eq!(classified.findings.len(), 50_000);
    assert!(classified.projection.text().content.ends_with("\n[contact:50000]\n"));
}
