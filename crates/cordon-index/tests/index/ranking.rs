//! Which memories match a query, and in which order.

use cordon_core::Text;
use cordon_index::{Change, Document, Query};

use crate::support::{
    IndexFixture, MILLISECONDS_PER_DAY, build_keyword_query, create_document, create_id, create_note, embed_text,
};

const NO_RESULTS: [u32; 0] = [];

fn create_turn(number: u32, content: &str) -> Document {
    Document { thread: Some("chat".into()), ..create_note(number, content) }
}

#[test]
fn memory_matches_only_by_term_or_by_similarity() {
    let fixture = IndexFixture::from_notes(&["Design reviews moved", "The walnut shelf", "Reviewed twice"]);
    let mut actual = fixture.search_hybrid("review");
    actual.sort_unstable();
    assert_eq!(actual, [0, 2]);
    assert_eq!(fixture.search_hybrid("walnxx"), [1]);
    assert_eq!(fixture.search_keywords("walnxx"), NO_RESULTS);
    assert_eq!(fixture.search_hybrid("zeppelin"), NO_RESULTS);
    assert_eq!(fixture.search_keywords("the"), NO_RESULTS);
    assert_eq!(fixture.search_hybrid(""), NO_RESULTS);
    assert_eq!(IndexFixture::from_notes(&["The walnut shelf"]).search_hybrid("walnxx"), [0]);
}

#[test]
fn duplicates_are_all_returned_newest_first_before_a_weaker_match() {
    let copies = (0..50).map(|number| create_note(number, "The build cache is full"));
    let fixture = IndexFixture::new(copies.chain([create_note(50, "Geese build nests on the roof")]));
    assert_eq!(fixture.search_hybrid("build cache"), (0..50).rev().chain([50]).collect::<Vec<_>>());
}

#[test]
fn term_match_is_not_displaced_by_non_matching_memories() {
    let unrelated_turns =
        (0..400).map(|number| create_turn(number, "Ann: I told my Uncle about all of it, at great length"));
    let fixture = IndexFixture::new(unrelated_turns.chain([create_turn(400, "quince?")]));
    assert_eq!(
        fixture.search_numbers(&Query {
            vector: Some(&embed_text("other")),
            limit: 1,
            ..build_keyword_query("quince")
        }),
        [400]
    );
}

#[test]
fn queries_are_plain_text_in_any_script() {
    let fixture = IndexFixture::from_notes(&[
        "我们明天在北京部署Kubernetes集群",
        "東京の会議は火曜日です",
        "서울에서 회의가 있습니다",
        "Café résumé in Łódź",
        "Call parse_config for ENG-1432",
        "Written in C++",
        "Written in C, see ENG-1433",
    ]);
    for (query, expected) in [
        ("北京", 0),
        ("kubernetes", 0),
        ("会議", 1),
        ("서울", 2),
        ("RESUME lodz", 3),
        ("parseConfig", 4),
        ("config", 4),
        ("1432", 4),
        ("C++", 5),
        ("title:\"café\" -(^*", 3),
    ] {
        assert_eq!(fixture.search_keywords(query), [expected], "{query}");
    }
    assert_eq!(fixture.search_keywords("eng-1432"), [4, 6]);
}

#[test]
fn query_vector_is_ignored_for_non_latin_scripts() {
    let fixture = IndexFixture::from_notes(&["東京の会議"]);
    assert_eq!(
        fixture
            .search_numbers(&Query { vector: Some(&embed_text("東京の会議")), ..build_keyword_query("熊猫") }),
        NO_RESULTS
    );
}

#[test]
fn placeholders_match_only_by_topic() {
    let fixture = IndexFixture::from_notes(&["Mail [contact:2] [withheld:3]", "[health:3]", "[personal_finance:1]"]);
    assert_eq!(fixture.search_keywords("2 3 withheld [contact:2]"), NO_RESULTS);
    assert_eq!(fixture.search_keywords("health"), [1]);
    assert_eq!(fixture.search_keywords("finance"), [2]);
}

#[test]
fn every_field_is_searched() {
    let summary = "filler ".repeat(200) + "pear";
    let text = Text { title: "apple".into(), summary, content: "plum".into(), tags: vec!["fig".into()] };
    let fixture = IndexFixture::new([create_document(0, text)]);
    for word in ["apple", "pear", "plum", "fig"] {
        assert_eq!(fixture.search_keywords(word), [0]);
        assert_eq!(fixture.search_hits(&build_keyword_query(word))[0].passage, None);
    }
}

#[test]
fn long_memory_is_returned_once_with_the_matching_passage() {
    let content: String = (0..600).map(|number| format!("Größe der Zeile w{number}x ist gut. ")).collect();
    let unspaced_content: String = ('\u{4e00}'..'\u{5600}').collect();
    let fixture = IndexFixture::from_notes(&[&content, &unspaced_content]);
    let words = (0..600).step_by(37).map(|number| (format!("w{number}x"), &content));
    let characters: Vec<char> = unspaced_content.chars().collect();
    for (word, text) in words.chain(characters.windows(2).map(|pair| (String::from_iter(pair), &unspaced_content))) {
        let hits = fixture.search_hits(&build_keyword_query(&word));
        assert_eq!(hits.len(), 1, "{word}");
        let passage = text.get(hits[0].passage.clone().unwrap()).unwrap();
        assert!(passage.len() <= 1500 && passage.contains(&word), "{word}");
    }
    assert_eq!(fixture.search_hybrid("zeile"), [0]);
}

#[test]
fn filters_apply_before_the_limit() {
    let text = Text { tags: vec!["Ops".into(), "db".into()], ..Text::from_content("cache and other things besides") };
    let expected = Document { project: Some("atlas".into()), occurred_at: 5, ..create_document(0, text) };
    let fixture = IndexFixture::new((1..300).map(|number| create_note(number, "cache")).chain([expected]));
    let query = Query { limit: 1, ..build_keyword_query("cache") };
    assert_eq!(fixture.search_numbers(&query), [299]);
    assert_eq!(fixture.search_numbers(&Query { tags: &["ops".into(), "DB".into()], ..query }), [0]);
    assert_eq!(fixture.search_numbers(&Query { tags: &["ops".into(), "web".into()], ..query }), NO_RESULTS);
    assert_eq!(fixture.search_numbers(&Query { project: Some("atlas"), ..query }), [0]);
    assert_eq!(fixture.search_numbers(&Query { after: Some(5), ..query }), [0]);
    assert_eq!(fixture.search_numbers(&Query { after: Some(1), before: Some(5), ..query }), NO_RESULTS);
    assert_eq!(fixture.search_numbers(&Query { after: Some(5), bound_project: Some("other"), ..query }), NO_RESULTS);
}

#[test]
fn neighbours_boost_matches_but_do_not_create_them() {
    let turns = ["Bo: Which kiln?", "Ann: The blue one", "Bo: Nice", "Bo: Fine", "Bo: Good", "Ann: The blue one"];
    let fixture = IndexFixture::new((0..).zip(turns).map(|(number, content)| create_turn(number, content)));
    let mut actual = fixture.search_keywords("blue kiln");
    actual.retain(|&number| number != 0);
    assert_eq!(actual, [1, 5]);
    assert_eq!(fixture.search_hybrid("kiln"), [0]);
}

#[test]
fn date_in_the_query_boosts_memories_from_that_day() {
    let fixture = IndexFixture::new(
        (0..60)
            .map(|day| Document { occurred_at: i64::from(day) * MILLISECONDS_PER_DAY, ..create_note(day, "standup") }),
    );
    assert!([9, 10].contains(&fixture.search_keywords("standup on 10 January 1970")[0]));
    assert!([29, 30].contains(
        &fixture.search_numbers(&Query { now: 30 * MILLISECONDS_PER_DAY, ..build_keyword_query("standup yesterday") })
            [0]
    ));
}

#[test]
fn put_replaces_and_stale_apply_is_ignored() {
    let fixture = IndexFixture::from_notes(&["walnut"]);
    fixture.apply_changes(vec![Change::Put(create_note(0, "lantern")), Change::Remove(create_id(99))]);
    fixture.index.apply(&fixture.partition, 1, 5, vec![Change::Remove(create_id(0))]).unwrap();
    assert_eq!((fixture.search_keywords("walnut"), fixture.search_keywords("lantern")), (vec![], vec![0]));
    assert_eq!(fixture.index.list_versions(), [(fixture.partition.id, 2)]);
}

#[test]
fn invalid_vectors_do_not_prevent_term_matches() {
    let fixture = IndexFixture::new([Document { vectors: vec![1, 200, 3], ..create_note(0, "walnut") }]);
    for vector in [vec![], vec![f32::NAN; 384], vec![1.0; 999]] {
        assert_eq!(fixture.search_numbers(&Query { vector: Some(&vector), ..build_keyword_query("walnut") }), [0]);
    }
}
