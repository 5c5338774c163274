//! Finding numbers, states and restoration under each of the `Options`.

use cordon_classify::{Classifier, Dismissals, Options, TenantRules, check_pattern_cost, render};
use cordon_core::{Category, Finding, FindingOrigin, FindingState, Text};

use crate::{classify, mask_content};

const NOTE: &str = "Mail dana@fernhill.org first. Dana was diagnosed with cancer, call +44 7700 900123. Ship Bluebird.";

pub fn compile_rules(terms: &[&str], patterns: &[&str], allow: &[&str]) -> Result<TenantRules, String> {
    let to_owned_list = |list: &[&str]| list.iter().map(ToString::to_string).collect::<Vec<_>>();
    TenantRules::new(&to_owned_list(terms), &to_owned_list(patterns), &to_owned_list(allow))
        .map_err(|error| error.to_string())
}

#[test]
fn sentence_and_its_value_are_restored_independently() {
    let note = Text::from_content(NOTE);
    let findings = classify(&note, &Options::default()).findings;
    let render_restoring = |numbers: &[u32]| render(&note, &findings, numbers, true).content;
    assert_eq!(render_restoring(&[]), "Mail [contact:1] first. [health:3] Ship Bluebird.");
    assert_eq!(render_restoring(&[2]), "Mail [contact:1] first. [health:3] +44 7700 900123 Ship Bluebird.");
    assert_eq!(
        render_restoring(&[3]),
        "Mail [contact:1] first. Dana was diagnosed with cancer, call [contact:2]. Ship Bluebird."
    );
    assert_eq!(render_restoring(&[1, 2, 3]), NOTE);
}

#[test]
fn credential_is_never_restored_shown_or_allowed() {
    let note = Text::from_content("The password is Otter9lamp.");
    let tenant = compile_rules(&[], &[], &["Otter9lamp"]).unwrap();
    let options = Options { shown: &[Category::Credential], tenant: Some(&tenant), ..Options::default() };
    assert_eq!(
        render(&note, &classify(&note, &options).findings, &[1], false).content,
        "The password is [credential:1]."
    );
}

#[test]
fn user_typed_placeholder_is_not_a_finding_and_is_not_restored() {
    let note = Text::from_content("See [contact:1] and [credential:2], then mail dana@fernhill.org.");
    let findings = classify(&note, &Options::default()).findings;
    assert_eq!(findings.len(), 1);
    assert_eq!(render(&note, &findings, &[1, 2], false), note);
    assert_eq!(
        mask_content("Mail dana@fernhill.org.", &Options { max_used_number: 7, ..Options::default() }),
        "Mail [contact:8]."
    );
}

#[test]
fn protect_withholds_every_sentence_and_tag() {
    let note = Text {
        title: "Plan".into(),
        tags: vec!["one. two".into()],
        ..Text::from_content("Mail dana@fernhill.org. Go.")
    };
    let classified = classify(&note, &Options { protect: true, shown: &[Category::Custom], ..Options::default() });
    let parts: Vec<_> = classified.projection.text().parts().collect();
    assert_eq!(parts, ["[withheld:2]", "", "[withheld:3] [withheld:4]", "[withheld:5]"]);
    assert_eq!(render(&note, &classified.findings, &[3], false).content, "Mail [contact:1]. [withheld:4]");
}

#[test]
fn numbers_and_dismissals_persist_across_policy_changes() {
    let note = Text::from_content(NOTE);
    let lenient = Options { shown: &[Category::Health], ..Options::default() };
    let mut previous = classify(&note, &lenient).findings;
    assert_eq!(previous[2].state, FindingState::Shown);
    previous[0].state = FindingState::Dismissed;
    let strict = Options { previous: &previous, ..Options::default() };
    assert!(
        Classifier::rules_only().is_classification_current(&note, &Options { previous: &previous, ..lenient.clone() })
    );
    assert!(!Classifier::rules_only().is_classification_current(&note, &strict));
    assert_eq!(mask_content(NOTE, &strict), "Mail dana@fernhill.org first. [withheld:3] Ship Bluebird.");

    let previous = classify(&note, &strict).findings;
    assert!(mask_content(NOTE, &Options { previous: &previous, ..lenient.clone() }).contains("cancer"));
    let pinned: Vec<_> = previous.iter().map(|finding| Finding { is_pinned: true, ..finding.clone() }).collect();
    assert!(!mask_content(NOTE, &Options { previous: &pinned, ..lenient }).contains("cancer"));
}

#[test]
fn number_of_a_removed_finding_is_not_reused() {
    let note = Text::from_content("Ship Bluebird. Paint Redwing.");
    let (first, second) =
        (compile_rules(&["bluebird"], &[], &[]).unwrap(), compile_rules(&["redwing"], &[], &[]).unwrap());
    let previous = classify(&note, &Options { tenant: Some(&first), ..Options::default() }).findings;
    let previous = classify(&note, &Options { previous: &previous, ..Options::default() }).findings;
    assert!(!previous.iter().any(|finding| finding.is_masked()));
    let options = Options { tenant: Some(&second), previous: &previous, ..Options::default() };
    assert_eq!(mask_content(&note.content, &options), "Ship Bluebird. [withheld:2]");
}

#[test]
fn tenant_rules_match_only_unmasked_text() {
    let tenant = compile_rules(&["cancer", "contact", "withheld", "bluebird"], &["fernhill", r"\d"], &[]).unwrap();
    let classified = classify(&Text::from_content(NOTE), &Options { tenant: Some(&tenant), ..Options::default() });
    assert_eq!(classified.projection.text().content, "Mail [contact:1] first. [withheld:3] [withheld:4]");
    assert_eq!(
        (classified.findings[3].category, classified.findings[3].origin),
        (Category::Custom, FindingOrigin::Tenant)
    );
}

#[test]
fn terms_match_whole_words_after_unicode_folding() {
    let tenant =
        compile_rules(&["Blue Bird", "青鳥"], &[r"PRJ-\d+"], &["Blue Bird Cafe", "PRJ-1", "dana@fernhill.org"])
            .unwrap();
    let options = Options { tenant: Some(&tenant), ..Options::default() };
    for text in ["Ship BLUE  BIRD", "Ship ｂｌｕｅ-bi\u{200B}rd", "Ship blué_bird", "計画は青鳥です", "See ＰＲＪ-77"]
    {
        assert_eq!(mask_content(text, &options), "[withheld:1]", "{text}");
    }
    for text in ["Ship blue birdseed", "Lunch at Blue Bird Cafe", "See PRJ-1", "Mail dana@fernhill.org"] {
        assert_eq!(mask_content(text, &options), text);
    }
}

#[test]
fn invalid_rule_is_reported_by_index_and_never_quoted() {
    for pattern in ["hush(", "(hush)?", r"(\w{1000}hush){1000}"] {
        let message = compile_rules(&[], &["fine", pattern], &[]).err().unwrap();
        assert!(message.starts_with("patterns[1] ") && !message.contains("hush"), "{message}");
    }
    assert_eq!(compile_rules(&["\u{200B} "], &[], &[]).err().unwrap(), "terms[0] is empty");
}

/// The category name in a placeholder must not label the shown number that follows it.
#[test]
fn placeholder_is_not_treated_as_a_label() {
    let options = Options { shown: &[Category::Contact], ..Options::default() };
    assert_eq!(
        mask_content("BSB 062-000 and then (415) 555-0173", &options),
        "BSB [financial_account:1] and then (415) 555-0173"
    );
}

#[test]
fn sentence_with_two_topics_is_one_finding_that_shows_only_if_both_do() {
    let note = Text::from_content("I take insulin for my diabetes and I filed for bankruptcy last month.");
    let topics = [Category::Health, Category::PersonalFinance];
    for shown in [&topics[..0], &topics[..1], &topics[1..], &topics] {
        let findings = classify(&note, &Options { shown, ..Options::default() }).findings;
        assert_eq!(findings.len(), 1);
        assert!(topics.iter().all(|topic| findings[0].categories().any(|category| category == *topic)));
        assert_eq!(findings[0].is_masked(), shown.len() < 2);
    }
}

#[test]
fn stored_finding_keeps_its_number_and_pin_when_it_gains_a_topic() {
    let note = Text::from_content("I take insulin for my diabetes and I filed for bankruptcy last month.");
    let found = classify(&note, &Options::default()).findings.remove(0);
    let previous = [Finding { number: 5, other_topics: Vec::new(), is_pinned: true, ..found.clone() }];
    let options = Options { previous: &previous, keep_previous: true, ..Options::default() };
    assert_eq!(classify(&note, &options).findings, [Finding { number: 5, is_pinned: true, ..found }]);
}

#[test]
fn term_in_a_shown_value_withholds_only_that_value() {
    let tenant = compile_rules(&["fernhill"], &[r"call \+44"], &[]).unwrap();
    let options = Options { shown: &[Category::Contact], tenant: Some(&tenant), ..Options::default() };
    assert_eq!(
        mask_content("Mail dana@fernhill.org or ivo@quarry.org, or call +44 7700 900123 today.", &options),
        "Mail [withheld:4] or ivo@quarry.org, or call [withheld:5] today."
    );
}

#[test]
fn allowed_string_that_holds_a_value_exempts_its_term() {
    let tenant = compile_rules(&["bluebird"], &[], &["Bluebird Cafe on +44 7700 900123"]).unwrap();
    let text = "Ring Bluebird Cafe on +44 7700 900123 today.";
    assert_eq!(mask_content(text, &Options { tenant: Some(&tenant), ..Options::default() }), text);
}

#[test]
fn text_shows_only_if_the_rules_at_its_write_allow_it_too() {
    let strict = compile_rules(&["bluebird"], &[], &[]).unwrap();
    let loose = compile_rules(&[], &[], &["dana@fernhill.org"]).unwrap();
    let text = "Mail dana@fernhill.org. Ship Bluebird.";
    let mask = |tenant, at_write| {
        mask_content(text, &Options { tenant: Some(tenant), tenant_at_write: Some(at_write), ..Options::default() })
    };
    assert_eq!(mask(&loose, &loose), text);
    assert_eq!([mask(&loose, &strict), mask(&strict, &loose)], ["Mail [contact:1]. [withheld:2]"; 2]);
}

#[test]
fn dismissal_of_one_of_two_identical_values_carries_over_by_position() {
    let note = Text::from_content("Mail dana@fernhill.org or dana@fernhill.org.");
    let mut findings = classify(&note, &Options::default()).findings;
    findings[0].state = FindingState::Dismissed;
    let dismissals = Dismissals::from_findings(&note, &findings);
    let options = Options { dismissals: Some(&dismissals), ..Options::default() };
    assert_eq!(mask_content(&note.content, &options), "Mail dana@fernhill.org or [contact:2].");
    assert_eq!(mask_content("Now mail dana@fernhill.org.", &options), "Now mail [contact:1].");
}

#[test]
fn a_thousand_patterns_with_unicode_classes_compile_and_match() {
    let patterns: Vec<String> = (0..1000).map(|number| format!(r"\bk{number}-\w{{8}}")).collect();
    check_pattern_cost(&patterns).unwrap();
    let tenant = TenantRules::new(&[], &patterns, &[]).unwrap();
    assert!(tenant.estimate_size_bytes() < 16 << 20);
    let options = Options { tenant: Some(&tenant), ..Options::default() };
    assert_eq!(mask_content("See k999-größeЖ語a. See k999-short.", &options), "[withheld:1] See k999-short.");
}

#[test]
fn patterns_that_are_slow_to_compile_are_refused() {
    let message = check_pattern_cost(&vec![r"(?i)[\s\S]".repeat(100); 2]).unwrap_err().to_string();
    assert!(message.starts_with("patterns[1] ") && message.contains("5000"), "{message}");
}

#[test]
fn newer_pattern_cannot_probe_a_sentence_that_was_withheld_at_the_write() {
    let at_write = compile_rules(&["bluebird"], &[], &[]).unwrap();
    let tenant = compile_rules(&["bluebird"], &[r"Monday\. Lunch"], &[]).unwrap();
    let options = Options { tenant: Some(&tenant), tenant_at_write: Some(&at_write), ..Options::default() };
    assert_eq!(mask_content("Ship Bluebird on Monday. Lunch is at noon.", &options), "[withheld:1] Lunch is at noon.");
}
