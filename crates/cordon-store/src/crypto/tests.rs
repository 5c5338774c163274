//! Properties of the keys, over every sequence of up to five rotations and completed re-encryptions.

use uuid::Uuid;

use super::{KeySet, StoreKeys, key::Key};

/// Each history starts at generation 0. Bit `n` of its number chooses whether step `n` rotates or removes retired keys.
fn list_histories() -> impl Iterator<Item = Vec<KeySet>> {
    (0..32_u8).map(|steps| {
        let mut history = vec![KeySet::generate(Key::generate().unwrap(), Uuid::nil()).unwrap()];
        for step in 0..5 {
            let last = history.last().unwrap();
            let is_rotation = steps >> step & 1 == 1;
            let next =
                if is_rotation { last.add_generation(Key::generate().unwrap()) } else { last.remove_retired_keys() };
            let next = next.unwrap();
            history.push(KeySet::unwrap_keys(&next.master_key, Uuid::nil(), &next.sealed).unwrap());
        }
        history
    })
}

fn is_live(writer: &KeySet, reader: &KeySet) -> bool {
    (reader.oldest_generation()..=reader.generation()).contains(&writer.generation())
}

#[test]
fn a_value_opens_only_while_its_generation_is_live() {
    let tenant = "acme".parse().unwrap();
    for history in list_histories() {
        let root_key = Key::generate().unwrap();
        let list_rings = |keys: &KeySet| {
            let store_keys = StoreKeys::new(keys.clone(), "unused".into());
            let context = [b"acme".as_slice(), &[0; 16]];
            let sealed_root = store_keys.wrapping.seal("audience key", &context, root_key.as_bytes()).unwrap();
            [store_keys.open_audience_key(&tenant, Uuid::nil(), sealed_root).unwrap(), store_keys.wrapping]
        };
        for writer in &history {
            for reader in &history {
                for (sealing_ring, opening_ring) in list_rings(writer).iter().zip(list_rings(reader)) {
                    let opened = opening_ring.open("test", &[], sealing_ring.seal("test", &[], b"text").unwrap());
                    assert_eq!(opened.ok(), is_live(writer, reader).then(|| b"text".to_vec()));
                }
            }
        }
    }
}

#[test]
fn a_digest_matches_only_while_its_generation_is_live_and_updates_without_its_input() {
    for history in list_histories() {
        let base_digest = history[0].digest.compute_digest("test", &[]);
        for writer in &history {
            let stored = writer.update_digest(base_digest);
            for reader in &history {
                assert_eq!(reader.list_digest_forms(base_digest).contains(&stored), is_live(writer, reader));
                if reader.generation() >= writer.generation() {
                    assert_eq!(reader.update_digest(stored), reader.update_digest(base_digest));
                }
            }
        }
    }
}

#[test]
fn keys_that_fork_from_a_retired_generation_are_no_successor() {
    for history in list_histories() {
        let last = history.last().unwrap();
        for earlier in &history {
            assert!(last.is_successor_of(earlier));
            let mut fork = earlier.clone();
            for _ in 0..6 {
                fork = fork.add_generation(Key::generate().unwrap()).unwrap().remove_retired_keys().unwrap();
            }
            assert_eq!(fork.is_successor_of(last), earlier.generation() == last.generation());
        }
    }
}
