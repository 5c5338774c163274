//! Runs the real model, which is downloaded to the user's cache directory on first use.

#![cfg(test)]

use std::path::PathBuf;
use std::sync::LazyLock;

use cordon_embed::{DIMENSIONS, Embedder, Embedding};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

static EMBEDDER: LazyLock<Embedder> =
    LazyLock::new(|| Embedder::load(std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from).as_deref()).unwrap());

fn embed(text: &str) -> Embedding {
    EMBEDDER.embed(text).unwrap()
}

fn dot_product(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Each line has a text, its token count from the `tokenizers` package, and its vector from onnxruntime in thousandths.
#[test]
fn vectors_match_onnxruntime() {
    for line in include_str!("reference.tsv").lines() {
        let columns: Vec<&str> = line.split('\t').collect();
        let expected: Vec<f32> = columns[2].split(' ').map(|value| value.parse::<f32>().unwrap() / 1000.0).collect();
        let embedding = embed(columns[0]);
        assert_eq!(embedding.token_count.to_string(), columns[1], "{}", columns[0]);
        let cosine = dot_product(&embedding.vector, &expected);
        assert!(cosine > 0.99, "{cosine} for {}", columns[0]);
    }
}

#[test]
fn embedding_is_independent_of_concurrent_calls() {
    let expected = embed("The standup moved to ten.");
    std::thread::scope(|scope| {
        for repeat_count in 1..5 {
            let expected = &expected;
            scope.spawn(move || {
                embed(&"something else entirely ".repeat(repeat_count * 9));
                assert_eq!(&embed("The standup moved to ten."), expected);
            });
        }
    });
}

#[test]
fn full_width_and_zero_width_characters_are_normalized() {
    assert_eq!(embed("Ｓｈｅ has dia\u{200B}be\u{AD}tes"), embed("she has diabetes"));
}

#[test]
fn long_text_is_not_truncated() {
    let prefix = "The build passed again. ".repeat(150);
    let query = embed("volcano eruption").vector;
    let with_suffix = embed(&format!("{prefix}{}", "Lava poured from the volcano. ".repeat(50)));
    assert!(with_suffix.token_count > 850);
    assert!(dot_product(&with_suffix.vector, &query) > dot_product(&embed(&prefix).vector, &query) + 0.05);
}

#[test]
fn missing_model_error_names_the_files_and_the_variable() {
    let message = Embedder::load(Some(tempfile::tempdir().unwrap().path())).unwrap_err().to_string();
    assert!(["CORDON_MODEL_DIR", "model_quantized.onnx", "vocab.txt"].iter().all(|part| message.contains(part)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_embeds_to_a_unit_vector(text in prop_oneof!["", "(?s).{0,200}", "[a-z ]{0,900}"]) {
        let vector = embed(&text).vector;
        prop_assert_eq!(vector.len(), DIMENSIONS);
        prop_assert!((dot_product(&vector, &vector) - 1.0).abs() < 1e-4);
    }
}
