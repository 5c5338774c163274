//! The order in which an executor runs the model changes no result, and a record's vectors are bounded.

use std::path::PathBuf;
use std::sync::Arc;

use cordon_classify::{Classified, Classifier, ClassifyError, Executor, Interrupted, Options};
use cordon_core::Text;
use cordon_embed::Embedder;
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};

const SENTENCES: [&str; 7] = [
    "Dana was diagnosed with cancer.",
    "She has not been herself lately.",
    "He is looking for something else.",
    "Send the build log to bo@fernhill.org.",
    "Send the build log to +44 7700 900123.",
    "The walnut shelf arrives on Thursday.",
    "Ana is behind on her mortgage.",
];

/// Runs the tasks in reverse order, each on its own thread, and skips the first `skipped_count`.
struct ReversingExecutor {
    skipped_count: usize,
}

impl Executor for ReversingExecutor {
    fn run_tasks(&self, task_count: usize, _: usize, task: &(dyn Fn(usize) + Sync)) -> Result<(), Interrupted> {
        std::thread::scope(|scope| {
            for index in (self.skipped_count..task_count).rev() {
                scope.spawn(move || task(index));
            }
        });
        Ok(())
    }
}

fn load_classifier() -> Classifier {
    let model_directory = std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from);
    Classifier::with_model(Arc::new(Embedder::load(model_directory.as_deref()).unwrap()))
}

#[test]
fn results_do_not_depend_on_the_executor() {
    let sequential = load_classifier();
    let parallel = sequential.with_executor(Arc::new(ReversingExecutor { skipped_count: 0 }));
    let without_vectors = load_classifier().without_vectors();
    let mut rng = StdRng::seed_from_u64(1);
    for sentence_count in 1..20 {
        let sentences: Vec<&str> = (0..sentence_count).map(|_| *SENTENCES.choose(&mut rng).unwrap()).collect();
        let text = Text::from_content(sentences.join(" "));
        let [expected, actual, vectorless] =
            [&sequential, &parallel, &without_vectors].map(|it| it.classify(&text, &Options::default()).unwrap());
        let get_vectors = |it: &Classified| it.sentences.iter().map(|it| it.vector.clone()).collect::<Vec<_>>();
        assert_eq!((get_vectors(&actual), vectorless.sentences.len()), (get_vectors(&expected), 0));
        for other in [actual, vectorless] {
            assert_eq!((&other.projection, &other.findings), (&expected.projection, &expected.findings));
        }
    }
}

#[test]
fn a_skipped_task_fails_the_classification() {
    let classifier = load_classifier().with_executor(Arc::new(ReversingExecutor { skipped_count: 1 }));
    let result = classifier.classify(&Text::from_content(SENTENCES.join(" ")), &Options::default());
    assert!(matches!(result, Err(ClassifyError::Interrupted(_))));
}

#[test]
fn a_mebibyte_of_short_sentences_has_a_bounded_number_of_vectors() {
    let text = Text::from_content("Oak\n".repeat(1 << 18));
    let vectors = load_classifier().classify(&text, &Options::default()).unwrap().sentences;
    assert!(vectors.len() <= 1 << 14, "{} vectors", vectors.len());
    assert_eq!((vectors[0].span.start, vectors.last().unwrap().span.end), (0, (1 << 20) - 1));
    assert!(vectors.array_windows().all(|[left, right]| left.span.end + 1 == right.span.start));
}
