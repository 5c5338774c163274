//! Rotates the key of a digest whose input is not stored, such as a token's.
//!
//! Code computes a *base* digest, under a key that never changes. Its stored form is hashed again with each later
//! generation's hash key, so a row is brought up to date without its input, and a retired key confirms no guess. Each
//! form ends with its generation's marker, so updating one twice changes nothing.

use super::{
    key::{Digest, Key},
    key_set::KeySet,
};

const MARKER_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct DigestLayer {
    pub hash_key: Key,
    marker: Vec<u8>,
}

impl DigestLayer {
    pub fn new(hash_key: Key) -> Self {
        let marker = hash_key.compute_digest("marker", &[]).into_iter().take(MARKER_BYTES).collect();
        Self { hash_key, marker }
    }

    /// A keyed hash of 192 bits, followed by the marker.
    pub fn compute_digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let mut digest = self.hash_key.compute_digest(purpose, parts);
        digest.iter_mut().skip(size_of::<Digest>() - MARKER_BYTES).zip(&self.marker).for_each(|(to, from)| *to = *from);
        digest
    }

    fn wrap_digest(&self, digest: Digest) -> Digest {
        self.compute_digest("digest layer", &[&digest])
    }
}

impl KeySet {
    /// 0 for a base digest.
    pub fn get_digest_generation(&self, digest: &Digest) -> usize {
        self.layers.iter().rposition(|layer| digest.ends_with(&layer.marker)).map_or(0, |index| index + 1)
    }

    /// The form in which `digest`, a base digest or a stored one, is written now.
    pub fn update_digest(&self, digest: Digest) -> Digest {
        self.add_layers(digest, self.get_digest_generation(&digest))
    }

    /// Every form in which `digest` may be stored. There is one, except during re-encryption.
    pub fn list_digest_forms(&self, mut digest: Digest) -> Vec<Digest> {
        let mut forms = Vec::new();
        for (generation, layer) in self.layers.iter().enumerate().skip(self.get_digest_generation(&digest)) {
            if generation >= self.oldest_generation() {
                forms.push(digest);
            }
            digest = layer.wrap_digest(digest);
        }
        forms.push(digest);
        forms
    }

    /// Applies the layers that follow `generation`.
    pub(super) fn add_layers(&self, digest: Digest, generation: usize) -> Digest {
        self.layers.iter().skip(generation).fold(digest, |digest, layer| layer.wrap_digest(digest))
    }
}
