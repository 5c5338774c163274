//! Synthetic memories and queries: Zipf-distributed words, and vectors clustered around a few hundred topics.

use cordon_core::{Field, Projection, SentenceVector, Text};
use cordon_index::{Document, pool_passage_vectors};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use uuid::Uuid;

const VOCABULARY_SIZE: f64 = 50_000.0;
/// The most frequent words of a language are stop words, which are not indexed.
const STOP_WORD_COUNT: f64 = 30.0;
const TOPIC_COUNT: usize = 300;
const SENTENCES_PER_DOCUMENT: usize = 2;
const WORDS_PER_SENTENCE: usize = 9;
const WORDS_PER_QUERY: usize = 5;
const TURNS_PER_THREAD: u64 = 20;

pub struct Corpus {
    rng: SmallRng,
    topics: Vec<Vec<f32>>,
    document_count: u64,
}

impl Corpus {
    pub fn new() -> Self {
        let mut rng = SmallRng::seed_from_u64(1);
        let topics = (0..TOPIC_COUNT).map(|_| (0..384).map(|_| rng.random_range(-1.0..1.0)).collect()).collect();
        Self { rng, topics, document_count: 0 }
    }

    /// Half are turns of two speakers in threads, and half are notes.
    #[expect(clippy::disallowed_methods, reason = "the texts are synthetic and need no classification")]
    pub fn generate_document(&mut self) -> Document {
        let thread_index = self.document_count / TURNS_PER_THREAD;
        let thread = thread_index.is_multiple_of(2).then(|| format!("thread-{thread_index}"));
        let mut content =
            if thread.is_some() { format!("speaker{}: ", self.document_count % 2) } else { String::new() };
        let topic = self.rng.random_range(0..TOPIC_COUNT);
        let mut sentences = Vec::new();
        for _ in 0..SENTENCES_PER_DOCUMENT {
            let start = content.len();
            content += &(self.generate_words(WORDS_PER_SENTENCE) + ". ");
            let (span, vector) = (start..content.len(), self.generate_vector(topic));
            sentences.push(SentenceVector { field: Field::Content, tag: 0, span, token_count: 1, vector });
        }
        let projection = Projection::new_unchecked(Text::from_content(content));
        self.document_count += 1;
        let (id, vectors) = (Uuid::now_v7(), pool_passage_vectors(&projection, &sentences));
        Document { id, projection, vectors, project: None, thread, occurred_at: self.document_count as i64 }
    }

    /// Half of the queries include a speaker's name, which occurs in a quarter of all memories.
    pub fn generate_query(&mut self) -> (String, Vec<f32>) {
        let speaker = if self.rng.random_bool(0.5) { "speaker0 " } else { "" };
        let topic = self.rng.random_range(0..TOPIC_COUNT);
        (speaker.to_owned() + &self.generate_words(WORDS_PER_QUERY), self.generate_vector(topic))
    }

    fn generate_words(&mut self, count: usize) -> String {
        let mut sample_rank = || STOP_WORD_COUNT * (VOCABULARY_SIZE / STOP_WORD_COUNT).powf(self.rng.random());
        (0..count).map(|_| format!("word{}", sample_rank() as u32)).collect::<Vec<_>>().join(" ")
    }

    fn generate_vector(&mut self, topic: usize) -> Vec<f32> {
        self.topics.get(topic).into_iter().flatten().map(|value| value + self.rng.random_range(-1.0..1.0)).collect()
    }
}
