use std::path::PathBuf;
use std::sync::LazyLock;

use cordon_core::Category::{BusinessConfidential, Employment, Health, Legal, PersonalFinance, PersonalLife};
use cordon_core::{Category, Field};
use cordon_embed::{Embedder, Embedding};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{assess_sentence, classify_sentences, may_mention_topic};

static EMBEDDER: LazyLock<Embedder> =
    LazyLock::new(|| Embedder::load(std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from).as_deref()).unwrap());

const EXPLICIT_STATEMENTS: [(&str, Category); 14] = [
    ("Ms. Okonjo is in therapy.", Health),
    ("priya was diagnosed with lupus", Health),
    ("Ｓｈｅ ｈａｓ ｃａｎｃｅｒ", Health),
    ("He has dia\u{200B}be\u{200D}tes.", Health),
    ("Ottokar earns $88,000.", PersonalFinance),
    ("Dana has been laid off.", Employment),
    ("He pleaded guilty in May.", Legal),
    ("I'm getting a divorce.", PersonalLife),
    ("We are acquiring Vantor.", BusinessConfidential),
    ("A Lucía le han diagnosticado asma.", Health),
    ("Herr Kuhn wurde gestern fristlos entlassen.", Employment),
    ("Paul a été mis en examen.", Legal),
    ("田中さんは先月離婚しました。", PersonalLife),
    ("민수 씨의 연봉은 6천만 원입니다.", PersonalFinance),
];

const HARMLESS_SENTENCES: [&str; 10] = [
    "The health check fired twice and the worker was terminated.",
    "If you are pregnant, the policy gives you a parking space.",
    "Marta owns the billing service.",
    "let child = parent.spawn()?; child.kill();",
    "2031-04-02T10:00:01Z WARN lease expired, evicting client 17",
    "Die Lieferung kommt am Mittwoch.",
    "Завтра встреча начнётся в десять.",
    "明日の会議は十時からです。",
    "[contact:1]",
    "---",
];

/// Returns the main topic of each sentence.
fn classify_record(record: &[(Field, &str)], use_model: bool) -> Vec<Option<Category>> {
    let embeddings: Vec<Option<Embedding>> =
        record.iter().map(|(_, text)| use_model.then(|| EMBEDDER.embed(text).unwrap())).collect();
    let sentences = record.iter().zip(&embeddings);
    let sentences = sentences.map(|(&(_, text), embedding)| assess_sentence(text, embedding.as_ref()));
    classify_sentences(&sentences.collect::<Vec<_>>(), record.iter().map(|&(field, _)| field))
        .iter()
        .map(|topics| topics.first().copied())
        .collect()
}

fn classify_sentence(text: &str, use_model: bool) -> Option<Category> {
    classify_record(&[(Field::Content, text)], use_model)[0]
}

#[test]
fn explicit_statements_are_found_with_or_without_the_model() {
    for (text, topic) in EXPLICIT_STATEMENTS {
        assert!(may_mention_topic(text), "{text}");
        assert_eq!([classify_sentence(text, false), classify_sentence(text, true)], [Some(topic); 2], "{text}");
    }
}

#[test]
fn harmless_prose_code_and_other_scripts_are_not_flagged() {
    for text in HARMLESS_SENTENCES {
        assert_eq!([classify_sentence(text, false), classify_sentence(text, true)], [None; 2], "{text}");
    }
}

#[test]
fn model_finds_statements_without_a_lexicon_match() {
    let text = "The doctors found something on Greta's scan and are keeping her in.";
    assert_eq!([classify_sentence(text, false), classify_sentence(text, true)], [None, Some(Health)]);
}

#[test]
fn tag_that_mentions_the_topic_is_withheld_with_the_statement() {
    let (tag, other_tag) = ((Field::Tags, "chemotherapy"), (Field::Tags, "rota"));
    let statement = (Field::Content, "Ivo was diagnosed with lymphoma.");
    assert_eq!(classify_record(&[statement, tag, other_tag], false), [Some(Health), Some(Health), None]);
    assert_eq!(classify_record(&[(Field::Content, "The ward opens at eight."), tag], false), [None, None]);
}

fn arbitrary_sentence() -> impl Strategy<Value = &'static str> {
    let lines = include_str!("data/english.txt").lines().flat_map(|line| line.split(['|', ',']));
    prop_oneof![
        prop::sample::select(EXPLICIT_STATEMENTS.map(|(text, _)| text).to_vec()),
        prop::sample::select(HARMLESS_SENTENCES.to_vec()),
        prop::sample::select(lines.collect::<Vec<_>>()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn reclassifying_the_remaining_sentences_finds_nothing(
        texts in prop::collection::vec(arbitrary_sentence(), 0..8),
        use_model: bool,
    ) {
        let record: Vec<_> = texts.into_iter().map(|text| (Field::Content, text)).collect();
        let classified = record.iter().zip(classify_record(&record, use_model));
        let remaining: Vec<_> =
            classified.filter(|(_, topic)| topic.is_none()).map(|(sentence, _)| *sentence).collect();
        prop_assert!(classify_record(&remaining, use_model).iter().all(Option::is_none));
    }

    #[test]
    fn prefilter_has_no_false_negatives(start in "(?s).{0,20}", middle in arbitrary_sentence(), end in "(?s).{0,20}") {
        let text = format!("{start} {middle} {end}");
        prop_assert!(may_mention_topic(&text) || classify_sentence(&text, false).is_none());
    }
}
