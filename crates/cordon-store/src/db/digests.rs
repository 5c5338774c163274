//! Converts the digests in a statement to their stored forms, which depend on the keys' generation.
//!
//! A digest that is written gets the newest form. One that is compared, by `= ?` or `IN ?`, matches every form that
//! may be stored. A digest that is read from a row has a stored form: use `Reader::is_same_digest`, or
//! [`StoredDigests`].

use std::collections::HashMap;

use super::{
    row::Row,
    sql::{Sql, Value},
};
use crate::{Digest, Result, StoreError, crypto::KeySet};

/// Maps each form in which one of a lookup's digests may be stored to that digest.
pub(crate) struct StoredDigests(HashMap<Digest, Digest>);

impl StoredDigests {
    pub fn new(keys: &KeySet, digests: &[Digest]) -> Self {
        let list_pairs = |&digest| keys.list_digest_forms(digest).into_iter().map(move |form| (form, digest));
        Self(digests.iter().flat_map(list_pairs).collect())
    }

    /// Returns the lookup's digest that `column` matched.
    pub fn decode_digest(&self, row: &Row, column: &'static str) -> Result<Digest> {
        self.0.get(&row.get::<Digest>(column)?).copied().ok_or(StoreError::Corrupt(column))
    }
}

impl Sql {
    #[must_use]
    pub fn convert_digests(mut self, keys: &KeySet) -> Self {
        if !self.values.iter().any(|value| matches!(value, Value::Digest(_) | Value::Digests(_))) {
            return self;
        }
        let mut text = String::with_capacity(self.text.len());
        let mut segments = self.text.split('?');
        for (value, segment) in self.values.iter_mut().zip(segments.by_ref()) {
            text += segment;
            let (operator, digests) = match value {
                Value::Digest(Some(digest)) if ends_with_comparison(&text) => ("= ", vec![*digest]),
                Value::Digests(digests) => ("IN ", std::mem::take(digests)),
                _ => {
                    value.update_digest(keys);
                    text.push('?');
                    continue;
                }
            };
            text.truncate(text.len().saturating_sub(operator.len()));
            let forms: Vec<_> = digests.into_iter().flat_map(|digest| keys.list_digest_forms(digest)).collect();
            // An equality lets an index supply the order of the matching rows.
            let (comparison, converted) = match forms.as_slice() {
                [form] => ("= ?", Value::from(*form)),
                _ => ("IN ?", Value::Digests(forms)),
            };
            text += comparison;
            *value = converted;
        }
        text.extend(segments);
        Self { text, values: self.values }
    }
}

impl Value {
    /// For a value that is written.
    pub fn update_digest(&mut self, keys: &KeySet) {
        if let Self::Digest(Some(digest)) = self {
            *digest = keys.update_digest(*digest);
        }
    }
}

/// Whether `text` ends with an `=` that is not an assignment of a `SET` clause.
fn ends_with_comparison(text: &str) -> bool {
    text.ends_with(" = ") && text.split_whitespace().rfind(|word| matches!(*word, "SET" | "WHERE")) != Some("SET")
}
