//! Detects statements about a person's health, money, job, legal matters or private life, and confidential business
//! information.
//!
//! The lexicon decides explicit statements and the head scores the rest. Adjacent borderline sentences use a lower
//! threshold.

pub mod features;
pub mod head;
mod lexicon;
mod pattern;
#[cfg(test)]
mod tests;
mod words;

use cordon_core::{Category, Field};
use cordon_embed::Embedding;

use self::features::{Features, TOPICS};
use self::head::Prediction;
use self::lexicon::{LexiconEvidence, MatchStrength};
use self::words::SentenceWords;
use crate::text::fold::fold_for_topics;
use crate::text::placeholder;

/// The minimum head score at which a sentence is withheld.
const THRESHOLD: f32 = 0.55;
/// The minimum score for a sentence next to another sentence that also reaches it.
const ADJACENT_THRESHOLD: f32 = 0.43;
/// The minimum score for a non-English sentence with a term and a person reference. The model is less accurate than the
/// lexicon on such sentences.
const FOREIGN_TERM_THRESHOLD: f32 = 0.35;

/// The minimum topic score at which a withheld sentence has that topic besides its main one. A sentence's topic scores
/// sum to about 1.
const OTHER_TOPIC_THRESHOLD: f32 = 0.3;
/// The minimum score of a topic for which the lexicon also has a cue.
const CUED_TOPIC_THRESHOLD: f32 = 0.15;

/// What one sentence, taken without its neighbours, discloses.
pub(crate) type SentenceAssessment = Option<Assessment>;

/// How much a sentence, taken without its neighbours, discloses about a topic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DisclosureLevel {
    Mention,
    Possible,
    Certain,
}

#[derive(Clone)]
pub(crate) struct Assessment {
    level: DisclosureLevel,
    /// Distinct, with the main topic first.
    topics: Vec<Category>,
}

/// Returns the topics that each sentence of a record discloses, main topic first, from its assessment and field.
///
/// A run of `Possible` sentences is withheld as a whole, so removing it makes no two of them adjacent: classifying the
/// remaining sentences finds nothing.
pub(crate) fn classify_sentences(
    assessments: &[SentenceAssessment],
    fields: impl Iterator<Item = Field>,
) -> Vec<Vec<Category>> {
    let record_discloses = (0..assessments.len()).any(|index| is_disclosure(assessments, index));
    let mut topics = Vec::with_capacity(assessments.len());
    for (index, (field, assessment)) in fields.zip(assessments).enumerate() {
        // A title, summary or tag describes the whole record, so a mention there reveals the withheld topic.
        let is_withheld = is_disclosure(assessments, index) || (record_discloses && field != Field::Content);
        topics.push(assessment.as_ref().filter(|_| is_withheld).map(|found| found.topics.clone()).unwrap_or_default());
    }
    topics
}

/// Whether the sentence at `index` is `Certain`, or is `Possible` next to a sentence that is at least `Possible`.
fn is_disclosure(assessments: &[Option<Assessment>], index: usize) -> bool {
    let get_level = |index: usize| Some(assessments.get(index)?.as_ref()?.level);
    match get_level(index) {
        Some(DisclosureLevel::Certain) => true,
        Some(DisclosureLevel::Possible) => {
            get_level(index.wrapping_sub(1)).max(get_level(index + 1)) >= Some(DisclosureLevel::Possible)
        }
        Some(DisclosureLevel::Mention) | None => false,
    }
}

/// A fast prefilter. If it returns false, the lexicon matches no sentence of `text`.
pub(crate) fn may_mention_topic(text: &str) -> bool {
    lexicon::has_anchor(&fold_for_topics(text))
}

/// `text` is one sentence or tag, with its values already replaced by placeholders. Without an `embedding`, only the
/// lexicon assesses it.
pub(crate) fn assess_sentence(text: &str, embedding: Option<&Embedding>) -> SentenceAssessment {
    // The head was trained on placeholders without numbers. The lexicon ignores the numbers, so it skips this step.
    let without_numbers = embedding.map(|_| placeholder::strip_numbers(text));
    let folded = fold_for_topics(without_numbers.as_deref().unwrap_or(text));
    if embedding.is_none() && !lexicon::has_anchor(&folded) {
        return None;
    }
    let words = SentenceWords::new(&folded);
    let embedding = embedding.filter(|_| words.is_mostly_latin());
    let evidence = LexiconEvidence::collect_from(
        &words,
        if embedding.is_some() { MatchStrength::Cue } else { MatchStrength::Term },
    );
    let to_disclosure = |topic| (DisclosureLevel::Certain, topic);
    let mention = evidence.find_strongest_topic(MatchStrength::Term).map(|topic| (DisclosureLevel::Mention, topic));
    let Some(embedding) = embedding else {
        let (level, main_topic) = evidence.find_disclosed_topic(MatchStrength::Term).map(to_disclosure).or(mention)?;
        return Some(Assessment { level, topics: list_topics(main_topic, &evidence, [0.0; TOPICS.len()]) });
    };

    // A term and a person are not sufficient here, because the head distinguishes "Ana has cancer" from "Ana studies
    // cancer".
    let Prediction { score, topic, topic_scores } =
        head::TRAINED_HEAD.predict(&Features::from_evidence(&words, &evidence, embedding));
    let min_strength = if score >= FOREIGN_TERM_THRESHOLD && words.is_foreign() {
        MatchStrength::Term
    } else {
        MatchStrength::Statement
    };
    let (level, main_topic) = match evidence.find_disclosed_topic(min_strength) {
        Some(stated_topic) => to_disclosure(stated_topic),
        None if score >= THRESHOLD => to_disclosure(topic),
        None if score >= ADJACENT_THRESHOLD => (DisclosureLevel::Possible, topic),
        None => mention?,
    };
    Some(Assessment { level, topics: list_topics(main_topic, &evidence, topic_scores) })
}

/// Returns `main_topic`, then every other topic that the lexicon names or the head scores highly.
fn list_topics(main_topic: Category, evidence: &LexiconEvidence, topic_scores: [f32; TOPICS.len()]) -> Vec<Category> {
    let mut topics = vec![main_topic];
    for (topic, score) in TOPICS.into_iter().zip(topic_scores).filter(|(topic, _)| *topic != main_topic) {
        let is_present = match evidence.hits.iter().filter(|hit| hit.category == topic).map(|hit| hit.strength).max() {
            Some(MatchStrength::Statement | MatchStrength::Term) => true,
            Some(MatchStrength::Cue) => score >= CUED_TOPIC_THRESHOLD,
            None => score >= OTHER_TOPIC_THRESHOLD,
        };
        topics.extend(is_present.then_some(topic));
    }
    topics
}
