//! Quotations and literals: what counts as one, and that the index misses none.

use std::collections::{BTreeMap, HashSet};

use cordon_core::Text;
use cordon_index::{Change, Document, Fingerprint, Literals, PhraseQuery, ReplyPhrases, split_words};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use uuid::Uuid;

use crate::support::{IndexFixture, create_document, create_id};

/// Few words, of very different sizes, so that near misses are common.
const WORDS: [&str; 11] =
    ["a", "to", "it", "the", "Kiln", "café", "walnut", "lighthouse", "北", "京大", "donaudampfschifffahrt"];

fn find_fingerprints(reply: &ReplyPhrases, fields: &[&str]) -> HashSet<Fingerprint> {
    fields.iter().flat_map(|field| reply.find_matches(field)).map(|phrase| phrase.fingerprint).collect()
}

fn discloses(reply: &str, hidden: &str, visible: &[&str]) -> bool {
    let reply = ReplyPhrases::new(reply);
    reply.discloses(&find_fingerprints(&reply, &[hidden]), &find_fingerprints(&reply, visible))
}

#[test]
fn a_quotation_is_a_long_run_or_a_whole_sentence() {
    let lighthouse = "The northern lighthouse gets repainted before the harbour festival opens.";
    let short_words = "So it is up to us to do it as we go on and on with the plan.";
    let unspaced = "thenorthernlighthousegetsrepaintedbeforethefestival";
    for (memory, reply, expected) in [
        (lighthouse, "I hear: LIGHTHOUSE gets repainted, before the harbour!", true),
        (lighthouse, "I hear the lighthouse gets repainted before the summer.", false),
        (lighthouse, "Before the harbour festival, the northern lighthouse gets paint.", false),
        ("Lunch moved. Walnut shelves arrive Thursday.", "FYI walnut shelves arrive Thursday, I think", true),
        ("[withheld:1] Walnut shelves arrive Thursday [health:2]", "Walnut shelves arrive Thursday", true),
        ("Walnut shelves arrive Thursday.", "Walnut shelves arrive soon", false),
        ("It costs 4.50 dollars.", "I think it costs 4.50 dollars", true),
        ("It is so.", "It is so.", false),
        ("[withheld:1] [withheld:2]", "[withheld:1] [withheld:2]", false),
        (short_words, "so it is up to us", false),
        (short_words, "so it is up to us to do it as we go", true),
        ("We sold the northern pier. Harbour staff leave in May.", "the northern pier; harbour staff leave", true),
        ("北方的灯塔将在港口节开幕之前重新粉刷。", "听说将在港口节开幕之前完成", true),
        ("北方的灯塔将在港口节开幕之前重新粉刷。", "港口节开幕了", false),
        (unspaced, unspaced, true),
    ] {
        assert_eq!(discloses(reply, memory, &[]), expected, "{reply}");
    }
}

#[test]
fn a_quotation_of_visible_text_discloses_nothing() {
    let (first, second) =
        ("The walnut shelves arrive on Thursday morning.", "The kiln needs another firing before then.");
    let both = format!("{first} {second}");
    assert!(!discloses(&both, &both, &[first, second]));
    assert!(!discloses(&format!("{first} The rest is on track."), &both, &[first]));
    assert!(discloses(&both, &both, &[first]));
    let reported = "Dana says walnut shelves arrive Thursday at the depot.";
    assert!(!discloses(reported, "Walnut shelves arrive Thursday.", &[reported]));
    // Only the last word differs, and it is too short to complete a shingle that starts later.
    let offer = "Our confidential offer to them is up to 9";
    assert!(discloses(offer, offer, &["Our confidential offer to them is up to 5"]));
}

#[test]
fn a_literal_matches_whole_words_in_any_punctuation() {
    let memories = ["Call 7400 then 123456, 44.", "Call +44 (7400) 123456.", "Call +44 7400 1234567.", "Lunch."];
    let (fixture, literal) = (IndexFixture::from_notes(&memories), "+44-7400-123456");
    let candidates = fixture.index.find_literal_candidates(std::slice::from_ref(&fixture.partition), literal, None);
    assert_eq!(candidates.unwrap(), [create_id(1), create_id(0)]);
    let mut literals = Literals::default();
    literals.insert(literal);
    assert_eq!(memories.map(|memory| literals.find_matches(memory).len()), [0, 1, 0, 0]);
}

fn generate_field(rng: &mut StdRng, max_word_count: usize) -> String {
    let word_count = rng.random_range(0..=max_word_count);
    let mut generate_word =
        |_| format!("{}{}", WORDS.choose(rng).unwrap(), [" ", " ", " ", ", ", ". "].choose(rng).unwrap());
    (0..word_count).map(&mut generate_word).collect()
}

fn generate_document(rng: &mut StdRng, number: u32) -> Document {
    let max_content_words = if rng.random_ratio(1, 10) { 900 } else { 20 };
    let text = Text {
        title: generate_field(rng, 5),
        summary: generate_field(rng, 8),
        content: generate_field(rng, max_content_words),
        tags: vec![generate_field(rng, 4)],
    };
    let project = [None, Some("mine"), Some("other")].choose(rng).unwrap().map(str::to_owned);
    Document { project, ..create_document(number, text) }
}

/// The documented rule, by brute force over every pair of positions.
fn is_quoted_by_oracle(reply: &[String], field: &str) -> bool {
    let count_bytes = |words: &[String]| words.iter().map(String::len).sum::<usize>();
    let words = split_words(field);
    let has_long_run = (0..words.len()).any(|start| {
        (0..reply.len()).any(|reply_start| {
            let pairs = words[start..].iter().zip(&reply[reply_start..]);
            let run = &words[start..][..pairs.take_while(|(left, right)| left == right).count()];
            run.len() >= 12 || (run.len() >= 6 && count_bytes(run) >= 24)
        })
    });
    has_long_run
        || field.split('.').map(split_words).any(|sentence| {
            let byte_count = count_bytes(&sentence);
            (byte_count >= 40 || (sentence.len() >= 3 && byte_count >= 12))
                && reply.windows(sentence.len()).any(|window| window == sentence)
        })
}

/// Returns every memory that the index proposes and whose text confirms a quotation.
fn find_quoted_ids(
    fixture: &IndexFixture,
    documents: &BTreeMap<Uuid, Document>,
    reply: &str,
    bound_project: Option<&str>,
) -> HashSet<Uuid> {
    let reply = ReplyPhrases::new(reply);
    let fingerprints = &Vec::from_iter(reply.fingerprints().iter().copied());
    let mut examined_ids = HashSet::new();
    loop {
        let query = PhraseQuery { fingerprints, bound_project, excluded_ids: &examined_ids, candidates_per_phrase: 1 };
        let ids = fixture.index.find_phrase_candidates(std::slice::from_ref(&fixture.partition), &query).unwrap();
        if ids.is_empty() {
            break;
        }
        examined_ids.extend(ids);
    }
    examined_ids.retain(|id| {
        let fields: Vec<&str> = documents[id].projection.text().parts().collect();
        reply.discloses(&find_fingerprints(&reply, &fields), &HashSet::new())
    });
    examined_ids
}

fn assert_index_equals_oracle(seed: u64, bound_project: Option<&str>) {
    let rng = &mut StdRng::seed_from_u64(seed);
    let mut fixture = IndexFixture::new([]);
    let mut documents = BTreeMap::new();
    for _ in 0..60 {
        let number = rng.random_range(0..40);
        if rng.random_bool(0.15) {
            documents.remove(&create_id(number));
            fixture.apply_changes(vec![Change::Remove(create_id(number))]);
        } else {
            let document = generate_document(rng, number);
            documents.insert(document.id, document.clone());
            fixture.apply_changes(vec![Change::Put(document)]);
        }
        if rng.random_bool(0.05) {
            fixture.index.flush().unwrap();
            fixture = fixture.reopen();
        }
    }
    let fields: Vec<&str> = documents.values().flat_map(|document| document.projection.text().parts()).collect();
    let mut quoted_counts = Vec::new();
    for _ in 0..40 {
        let mut reply = generate_field(rng, 2);
        for _ in 0..rng.random_range(1..=2) {
            let words: Vec<&str> = fields.choose(rng).unwrap().split_inclusive(' ').collect();
            reply.extend(
                words.iter().copied().skip(rng.random_range(0..=words.len() / 2)).take(rng.random_range(1..14)),
            );
        }
        let reply_words = split_words(&reply);
        let is_expected = |document: &&Document| {
            (bound_project.is_none() || document.project.as_deref() != Some("other"))
                && document.projection.text().parts().any(|field| is_quoted_by_oracle(&reply_words, field))
        };
        let expected: HashSet<Uuid> = documents.values().filter(is_expected).map(|document| document.id).collect();
        assert_eq!(find_quoted_ids(&fixture, &documents, &reply, bound_project), expected, "{reply}");
        quoted_counts.push(expected.len());
    }
    assert!(quoted_counts.contains(&0) && quoted_counts.iter().any(|&count| count > 0));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_index_finds_exactly_the_quotations_that_brute_force_finds(seed: u64, is_bound: bool) {
        assert_index_equals_oracle(seed, is_bound.then_some("mine"));
    }

    #[test]
    fn a_phrase_is_found_at_any_offset_of_any_text(padding in "[\\PC ]{0,200}") {
        let phrase = "cafe\u{301} か\u{3099}ぎ ｆｕｌｌ 北京 lighthouse";
        let text = format!("{padding} {phrase} {padding}");
        let matches = ReplyPhrases::new("café がぎ full 北京 lighthouse").find_matches(&text);
        prop_assert!(matches.iter().any(|found| text.get(found.span.clone()).is_some_and(|span| span.contains(phrase))));
    }
}
