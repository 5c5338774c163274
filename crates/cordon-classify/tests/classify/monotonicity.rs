//! Loosening a policy never hides text that the stricter policy shows.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use cordon_classify::{Classifier, Options};
use cordon_core::{Category, Field, Text};
use cordon_embed::Embedder;
use proptest::prelude::*;
use proptest::sample::select;

use crate::policy::compile_rules;
use crate::properties::{arbitrary_record, build_config};

static MODEL_CLASSIFIER: LazyLock<Classifier> = LazyLock::new(|| {
    let directory = std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from);
    Classifier::with_model(Arc::new(Embedder::load(directory.as_deref()).unwrap()))
});

const SENTENCES: [&str; 13] = [
    "Tom was fired for misconduct after he was diagnosed with schizophrenia.",
    "I take insulin for my diabetes and I filed for bankruptcy last month.",
    "Dana was diagnosed with cancer, call +44 7700 900123.",
    "Mail dana@fernhill.org or ivo@quarry.org about the gate.",
    "The doctors found something on Greta's scan.",
    "He has not been himself lately.",
    "Her SSN is 219-09-9999 and her number is +44 7700 900123.",
    "Ana has cancer and works on Bluebird.",
    "Ship Bluebird on Monday.",
    "Lunch is at Bluebird Cafe.",
    "The gate opens at eight.",
    "The shelf arrives on Friday.",
    "Ticket PRJ-77 is closed.",
];
const TERMS: [&str; 5] = ["bluebird", "fernhill", "insulin", "gate", "call 44"];
/// None spans two texts that different settings mask: a policy that shows both has to withhold one of them.
const PATTERNS: [&str; 4] = [r"PRJ-\d+", r"\d{4} \d{6}", r"Monday\. (Lunch|Ticket)", r"schizophrenia\. The shelf"];
const ALLOWED: [&str; 5] = ["dana@fernhill.org", "Mail dana", "ivo@quarry.org", "Bluebird Cafe", "219-09-9999"];
const CATEGORIES: [Category; 7] = [
    Category::Contact,
    Category::GovernmentId,
    Category::Health,
    Category::Employment,
    Category::PersonalFinance,
    Category::PersonalLife,
    Category::Custom,
];
const SETTING_COUNT: usize = TERMS.len() + PATTERNS.len() + ALLOWED.len() + CATEGORIES.len();

/// Returns the position of each masked byte that is not whitespace. `is_loose` has one flag for each term, pattern,
/// allowed string and category.
fn find_hidden_bytes(classifier: &Classifier, original: &Text, is_loose: &[bool]) -> BTreeSet<(usize, usize)> {
    let mut flags = is_loose.iter().copied();
    let mut take_flag = || flags.next().unwrap();
    let terms: Vec<_> = TERMS.into_iter().filter(|_| !take_flag()).collect();
    let patterns: Vec<_> = PATTERNS.into_iter().filter(|_| !take_flag()).collect();
    let allow: Vec<_> = ALLOWED.into_iter().filter(|_| take_flag()).collect();
    let shown: Vec<_> = CATEGORIES.into_iter().filter(|_| take_flag()).collect();
    let rules = compile_rules(&terms, &patterns, &allow).unwrap();
    let options = Options { name_topics: true, shown: &shown, tenant: Some(&rules), ..Options::default() };
    let parts: Vec<&str> = original.parts().collect();
    let mut hidden = BTreeSet::new();
    for finding in classifier.classify(original, &options).unwrap().findings.iter().filter(|found| found.is_masked()) {
        let part_index = if finding.field == Field::Tags { 3 + finding.tag as usize } else { finding.field as usize };
        let offsets = finding.start as usize..finding.end as usize;
        let offsets = offsets.filter(|&offset| !parts[part_index].as_bytes()[offset].is_ascii_whitespace());
        hidden.extend(offsets.map(|offset| (part_index, offset)));
    }
    hidden
}

fn arbitrary_note() -> impl Strategy<Value = Text> {
    let sentences = prop::collection::vec(select(SENTENCES.to_vec()), 1..5);
    (select(vec!["", "Diabetes", "Bluebird"]), sentences)
        .prop_map(|(title, sentences)| Text { title: title.into(), ..Text::from_content(sentences.join(" ")) })
}

/// A policy, and one that is looser in some of its settings.
fn arbitrary_policy_pair() -> impl Strategy<Value = (Vec<bool>, Vec<bool>)> {
    prop::collection::vec((any::<bool>(), prop::bool::weighted(0.3)), SETTING_COUNT)
        .prop_map(|flags| flags.into_iter().map(|(is_loose, is_loosened)| (is_loose, is_loose || is_loosened)).unzip())
}

proptest! {
    #![proptest_config(build_config())]

    #[test]
    fn looser_policy_hides_no_more_without_the_model(
        original in prop_oneof![arbitrary_note(), arbitrary_record()],
        (strict, loose) in arbitrary_policy_pair(),
    ) {
        let hide = |policy| find_hidden_bytes(&Classifier::rules_only(), &original, policy);
        prop_assert!(hide(&loose).is_subset(&hide(&strict)), "{:?}", Vec::from_iter(original.parts()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..build_config() })]

    #[test]
    fn looser_policy_hides_no_more_with_the_model(
        original in arbitrary_note(),
        (strict, loose) in arbitrary_policy_pair(),
    ) {
        let hide = |policy| find_hidden_bytes(&MODEL_CLASSIFIER, &original, policy);
        prop_assert!(hide(&loose).is_subset(&hide(&strict)), "{:?}", Vec::from_iter(original.parts()));
    }
}
