//! Sentence vectors reveal nothing that the projection does not.

use std::path::PathBuf;
use std::sync::Arc;

use cordon_classify::{Classifier, Options};
use cordon_core::{Category, Text};
use cordon_embed::Embedder;

#[test]
fn vectors_depend_on_the_projection_alone() {
    let model_directory = std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from);
    let classifier = Classifier::with_model(Arc::new(Embedder::load(model_directory.as_deref()).unwrap()));
    let compute_sentence_vectors = |content: &str, shown: &[Category]| {
        let classified =
            classifier.classify(&Text::from_content(content), &Options { shown, ..Options::default() }).unwrap();
        let projection = classified.projection.into_text().content;
        let sentences = classified.sentences.into_iter();
        sentences
            .map(|sentence| (projection.get(sentence.span).unwrap().to_owned(), sentence.vector))
            .collect::<Vec<_>>()
    };
    let note = "Send the build log to bo@fernhill.org. Dana was diagnosed with cancer.";
    let masked = compute_sentence_vectors(note, &[]);
    assert_eq!(masked.iter().map(|(text, _)| text).collect::<Vec<_>>(), ["Send the build log to [contact:1]."]);
    assert_eq!(
        masked,
        compute_sentence_vectors("Send the build log to +44 7700 900123. Ana was diagnosed with lupus in May.", &[])
    );
    assert_eq!(masked, compute_sentence_vectors("Send the build log to [contact:1]. [withheld:2]", &[]));

    let shown = compute_sentence_vectors(note, &[Category::Health, Category::Contact]);
    assert_eq!(shown.len(), 2);
    assert_ne!(shown[0].1, masked[0].1);
}
