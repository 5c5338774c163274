//! The head's input features for a sentence: its two embeddings, the lexicon's evidence and its hashed words.

use cordon_core::Category;
use cordon_embed::Embedding;

use super::lexicon::{LexiconEvidence, MatchStrength};
use super::words::SentenceWords;
use crate::text::fold::fold_for_topics;
use crate::text::word_class::WordClass;

pub const TOPICS: [Category; 6] = [
    Category::Health,
    Category::PersonalFinance,
    Category::Employment,
    Category::Legal,
    Category::PersonalLife,
    Category::BusinessConfidential,
];

const STRENGTHS: [MatchStrength; 3] = [MatchStrength::Cue, MatchStrength::Term, MatchStrength::Statement];
const CONTEXT_CLASSES: [WordClass; 3] = [WordClass::Creature, WordClass::Openness, WordClass::Secrecy];
const WORD_COUNT_THRESHOLDS: [usize; 4] = [3, 6, 9, 12];
/// The number of binary features: for each strength, a hit for each topic and for any topic, with and without a person
/// reference; then the sentence-level features.
pub const SIGNAL_COUNT: usize =
    (TOPICS.len() + 1) * STRENGTHS.len() * 2 + 8 + CONTEXT_CLASSES.len() + WORD_COUNT_THRESHOLDS.len();
pub const WORD_BUCKET_COUNT: usize = 1 << 15;
const STEM_LENGTH: usize = 5;
const NAME_TOKEN: &str = "@";
const MONEY_TOKEN: &str = "$";

pub struct Features {
    /// The last layer's embedding, followed by the middle layers' embedding.
    pub vectors: Vec<f32>,
    /// [`SIGNAL_COUNT`] binary features.
    pub signals: Vec<bool>,
    /// The distinct hash buckets of the words, stems and bigrams. Each is below [`WORD_BUCKET_COUNT`].
    pub word_buckets: Vec<usize>,
}

impl Features {
    pub fn extract(text: &str, embedding: &Embedding) -> Self {
        let folded = fold_for_topics(text);
        let words = SentenceWords::new(&folded);
        Self::from_evidence(&words, &LexiconEvidence::collect_from(&words, MatchStrength::Cue), embedding)
    }

    pub(super) fn from_evidence(words: &SentenceWords<'_>, evidence: &LexiconEvidence, embedding: &Embedding) -> Self {
        let has_person = evidence.has_person || words.has_person_reference();
        let mut signals = Vec::with_capacity(SIGNAL_COUNT);
        for strength in STRENGTHS {
            let hits = || evidence.hits.iter().filter(|hit| hit.strength >= strength);
            let by_topic = TOPICS.map(|topic| hits().any(|hit| hit.category == topic));
            for is_present in by_topic.into_iter().chain([hits().next().is_some()]) {
                signals.extend([is_present, is_present && has_person]);
            }
        }
        let normalized_words: Vec<&str> = (0..words.tokens.len()).map(|index| normalize_word(words, index)).collect();
        let technical_word_count = words.count_in_class(WordClass::Technical);
        signals.extend([
            technical_word_count > 0,
            technical_word_count > 1,
            words.count_in_class(WordClass::Pastime) > 0,
        ]);
        signals.extend([has_person, evidence.is_general, words.is_foreign()]);
        signals.extend([normalized_words.contains(&NAME_TOKEN), normalized_words.contains(&MONEY_TOKEN)]);
        signals.extend(CONTEXT_CLASSES.map(|class| words.count_in_class(class) > 0));
        signals.extend(WORD_COUNT_THRESHOLDS.map(|threshold| normalized_words.len() < threshold));
        Self {
            vectors: [&embedding.vector[..], &embedding.middle_layer_vector[..]].concat(),
            signals,
            word_buckets: compute_word_buckets(&normalized_words),
        }
    }

    pub fn score_words(&self, weights: &[f32]) -> f32 {
        self.word_buckets.iter().filter_map(|&bucket| weights.get(bucket)).sum::<f32>() * self.compute_word_scale()
    }

    /// Returns the factor that L2-normalises the word features, so that sentence length does not change their total
    /// weight.
    pub fn compute_word_scale(&self) -> f32 {
        (self.word_buckets.len().max(1) as f32).sqrt().recip()
    }
}

/// Replaces a name, an amount of money or a number with a class token, so that its value does not affect the score.
fn normalize_word<'a>(words: &SentenceWords<'a>, index: usize) -> &'a str {
    match words.tokens.get(index) {
        _ if words.is_name(index) => NAME_TOKEN,
        _ if words.is_money(index) => MONEY_TOKEN,
        Some(word) if !words.is_number(index) => word,
        _ => "#",
    }
}

fn compute_word_buckets(normalized_words: &[&str]) -> Vec<usize> {
    let mut buckets = Vec::with_capacity(3 * normalized_words.len());
    let mut previous = "^";
    for word in normalized_words {
        buckets.extend([hash_to_bucket(&[word]), hash_to_bucket(&[previous, " ", word])]);
        buckets.extend(word.get(..STEM_LENGTH).map(|stem| hash_to_bucket(&[stem, "*"])));
        previous = word;
    }
    buckets.sort_unstable();
    buckets.dedup();
    buckets
}

/// FNV-1a, implemented here because the trained head depends on the hash never changing.
fn hash_to_bucket(parts: &[&str]) -> usize {
    let bytes = parts.iter().flat_map(|part| part.bytes()).map(|byte| u32::from(byte.to_ascii_lowercase()));
    let hash = bytes.fold(0x811C_9DC5_u32, |hash, byte| (hash ^ byte).wrapping_mul(0x0100_0193));
    (hash ^ (hash >> 16)) as usize % WORD_BUCKET_COUNT
}
