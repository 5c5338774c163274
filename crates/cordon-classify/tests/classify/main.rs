//! Integration tests of the classifier's public API.
#![cfg(test)]

mod executor;
mod monotonicity;
mod policy;
mod properties;
mod values;
mod vectors;

use cordon_classify::{Classified, Classifier, Options};
use cordon_core::Text;

fn classify(original: &Text, options: &Options<'_>) -> Classified {
    Classifier::rules_only().classify(original, options).unwrap()
}

fn mask_content(content: &str, options: &Options<'_>) -> String {
    classify(&Text::from_content(content), options).projection.into_text().content
}
