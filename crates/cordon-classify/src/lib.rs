//! Finds protected values and statements in a record, and builds its safe projection.
//!
//! A *value* (a credential, an identity number, an account, a contact detail) is detected by rules and replaced with a
//! placeholder. A *statement* (about someone's health, pay and so on) is detected by topic classification, and its
//! whole sentence is withheld.
//!
//! ```
//! use cordon_classify::{Classifier, Options, render};
//! use cordon_core::Text;
//!
//! let note = Text::from_content("Ask Dana on +44 7700 900123 for the gate.");
//! let classified = Classifier::rules_only().classify(&note, &Options::default())?;
//! assert_eq!(classified.projection.text().content, "Ask Dana on [contact:1] for the gate.");
//! assert_eq!(render(&note, &classified.findings, &[1], false), note);
//! # Ok::<(), cordon_classify::ClassifyError>(())
//! ```

mod classifier;
mod dismissals;
mod executor;
mod options;
mod parts;
mod policy;
mod registry;
mod render;
mod sentence_cache;
mod statements;
mod tenant;
mod text;
mod topics;
mod values;

pub use classifier::{Classified, Classifier, ClassifyError};
pub use dismissals::Dismissals;
pub use executor::{Executor, Interrupted};
pub use options::Options;
pub use render::render;
pub use tenant::{RuleError, TenantRules, check_pattern_cost, check_term_cost};

/// Increment whenever the rules, the lexicon or the head change, so that stored memories are reclassified.
pub const VERSION: u32 = 4;

/// Items that the `train_head` example shares with the classifier. Not part of the public API.
#[doc(hidden)]
pub mod training {
    pub use crate::topics::features::{Features, TOPICS, WORD_BUCKET_COUNT};
    pub use crate::topics::head::{Head, Landmarks, NEUTRAL_SCORE, QuantizedPoint, dot_product};
}
