//! All tuned ranking parameters. A score is the weighted sum of its features, in log odds. `docs/search.md` describes
//! how the weights were fitted.

/// BM25's term frequency saturation, and its length normalization for a passage and for a whole thread.
pub const BM25_K1: f32 = 0.9;
pub const BM25_B_PASSAGE: f32 = 0.6;
pub const BM25_B_THREAD: f32 = 0.75;
/// The query weight of one part of an identifier, relative to a whole word.
pub const IDENTIFIER_PART_BOOST: f32 = 0.5;

/// A memory with no query term matches only if a passage or a sentence reaches its minimum cosine.
pub const MIN_PASSAGE_COSINE: f32 = 0.25;
pub const MIN_SENTENCE_COSINE: f32 = 0.35;

pub const DATE_WEIGHT: f32 = 5.2;

/// A turn is scored together with its neighbours. Weights are integers relative to `SELF_WEIGHT`, so that weighted term
/// frequencies sum exactly.
pub mod window {
    pub const SELF_WEIGHT: u32 = 20;
    /// In the order of `Row::neighbours`.
    const NEIGHBOUR_WEIGHTS: [u32; 4] = [6, 8, 5, 4];
    /// Added to the weight of the preceding turn, if that turn contains a question.
    const QUESTION_BONUS: u32 = 6;

    /// Returns the weight of each neighbour in a turn's window.
    pub fn get_incoming_weights(follows_question: bool) -> [u32; 4] {
        let [second_before, before, after, second_after] = NEIGHBOUR_WEIGHTS;
        [second_before, before + QUESTION_BONUS * u32::from(follows_question), after, second_after]
    }

    /// Returns the weight of a turn in each neighbour's window.
    pub fn get_outgoing_weights(has_question: bool) -> [u32; 4] {
        let [second_before, before, after, second_after] = get_incoming_weights(has_question);
        [second_after, after, before, second_before]
    }
}

/// Weights for a turn of a conversation.
pub mod turn {
    pub const BM25_WEIGHT: f32 = 2.9;
    pub const THREAD_BM25_WEIGHT: f32 = 3.1;
    pub const COSINE_WEIGHT: f32 = 4.9;
    pub const SPEAKER_WEIGHT: f32 = 2.0;
    pub const TIME_MENTION_WEIGHT: f32 = 2.2;
    pub const LOG_LENGTH_WEIGHT: f32 = 0.7;
    /// Added for each of: first in its thread, first person, has a proper noun. Subtracted if it ends with a question.
    pub const CUE_WEIGHT: f32 = 0.55;
}

/// Weights for a note: a memory that is not part of a conversation.
pub mod note {
    /// Calibrates note scores to the scale of turn scores.
    pub const BIAS: f32 = 1.5;
    pub const COSINE_WEIGHT: f32 = 12.0;
    /// The fraction of `COSINE_WEIGHT` applied to the best sentence; the remainder applies to the whole passage.
    pub const BEST_SENTENCE_FRACTION: f32 = 0.5;
    /// Applies to unnormalized BM25, so that a query with many rare terms weighs them more, up to `MAX_QUERY_NORM`.
    pub const BM25_WEIGHT: f32 = 0.18;
    pub const MAX_QUERY_NORM: f32 = 20.0;
    /// Multiplies the fourth power of the fraction of the query's term weight that the passage contains.
    pub const TERM_COVERAGE_WEIGHT: f32 = 1.8;
    /// Pseudo-relevance feedback: multiplies the similarity to the top `FEEDBACK_NOTE_COUNT` notes.
    pub const FEEDBACK_WEIGHT: f32 = 5.4;
    pub const FEEDBACK_NOTE_COUNT: usize = 5;
    /// These replace `BIAS` and `BM25_WEIGHT` in a keyword-only search, where BM25 alone must match the scale of turns.
    pub const KEYWORD_BIAS: f32 = 3.0;
    pub const KEYWORD_BM25_WEIGHT: f32 = 4.0;
}
