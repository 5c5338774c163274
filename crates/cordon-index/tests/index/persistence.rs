//! Restarts, corruption, purging and concurrency.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use cordon_core::Text;
use cordon_index::{Change, Document, Index, IndexError, Partition};
use tempfile::TempDir;
use uuid::Uuid;

use crate::support::{
    IndexFixture, STORE_ID, apply_changes, build_keyword_query, create_document, create_id, create_note,
    create_partition,
};

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect()
}

fn contains_bytes(directory: &Path, bytes: &[u8]) -> bool {
    list_files(directory).iter().any(|path| fs::read(path).unwrap().windows(bytes.len()).any(|window| window == bytes))
}

#[test]
fn crash_recovers_the_last_flushed_state() {
    let fixture = IndexFixture::from_notes(&["walnut"]);
    fixture.index.flush().unwrap();
    fixture.apply_changes(vec![Change::Remove(create_id(0)), Change::Put(create_note(1, "walnut"))]);
    let fixture = fixture.reopen();
    assert_eq!(
        (fixture.index.get_version(&fixture.partition).unwrap(), fixture.search_keywords("walnut")),
        (1, vec![0])
    );
}

#[test]
fn directory_is_exclusive_to_one_process_and_one_store() {
    let IndexFixture { index, directory, .. } = IndexFixture::from_notes(&["walnut"]);
    index.flush().unwrap();
    assert!(matches!(Index::open(directory.path(), STORE_ID, 0), Err(IndexError::Locked)));
    drop(index);
    assert!(Index::open(directory.path(), Uuid::new_v4(), 0).unwrap().list_versions().is_empty());
}

#[test]
fn corruption_causes_an_error_or_an_empty_partition_but_never_wrong_results() {
    let IndexFixture { index, partition, directory } = IndexFixture::from_notes(&["walnut shelf", "walnut oil"]);
    index.flush().unwrap();
    let search = |index: &Index| index.search(std::slice::from_ref(&partition), &build_keyword_query("walnut"));
    let expected = search(&index).unwrap();
    drop(index);
    let original_files: Vec<_> =
        list_files(directory.path()).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();
    for (bytes, path) in original_files.iter().filter(|(bytes, _)| !bytes.is_empty()) {
        let mut flipped = bytes.clone();
        flipped[bytes.len() / 2] ^= 1;
        for corrupted in [Some(flipped), Some(bytes[..bytes.len() / 2].to_vec()), Some(Vec::new()), None] {
            for (bytes, path) in &original_files {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, bytes).unwrap();
            }
            corrupted.map_or_else(|| fs::remove_file(path), |bytes| fs::write(path, bytes)).unwrap();
            let index = Index::open(directory.path(), STORE_ID, usize::MAX).unwrap();
            assert!(index.get_version(&partition).unwrap() == 0 || search(&index).is_err());
            assert_eq!(index.get_version(&partition).unwrap(), 0);
            apply_changes(
                &index,
                &partition,
                vec![Change::Put(create_note(0, "walnut shelf")), Change::Put(create_note(1, "walnut oil"))],
            );
            assert_eq!(search(&index).unwrap(), expected);
        }
    }
}

#[test]
fn corruption_discards_only_the_damaged_partitions() {
    let fixture = IndexFixture::from_notes(&["walnut shelf"]);
    let damaged = [create_partition(), create_partition()].map(|partition| Partition { min_version: 1, ..partition });
    let fill = |index: &Index, number: u32| {
        apply_changes(index, &damaged[number as usize - 1], vec![Change::Put(create_note(number, "walnut"))]);
    };
    [1, 2].into_iter().for_each(|number| fill(&fixture.index, number));
    fixture.index.flush().unwrap();
    let fixture = fixture.reopen();
    for (partition, is_manifest) in damaged.iter().zip([true, false]) {
        let files = list_files(&fixture.directory.path().join("partitions").join(partition.id.to_string()));
        fs::write(files.iter().find(|path| path.ends_with("manifest") == is_manifest).unwrap(), "damaged").unwrap();
    }
    let all = [damaged[0].clone(), damaged[1].clone(), fixture.partition.clone()];
    let search_all = || fixture.index.search(&all, &build_keyword_query("walnut"));
    // The second search finds the partitions missing, and must not rank without them.
    for _ in 0..2 {
        assert!(matches!(search_all(), Err(IndexError::PartitionBehind)));
        assert_eq!(fixture.index.list_versions(), [(fixture.partition.id, 1)]);
        assert_eq!(fixture.search_keywords("walnut"), [0]);
    }
    [1, 2].into_iter().for_each(|number| fill(&fixture.index, number));
    assert_eq!(search_all().unwrap().len(), 3);
}

#[test]
fn a_partition_that_cannot_be_written_does_not_fail_the_flush() {
    let fixture = IndexFixture::from_notes(&["walnut"]);
    let blocked = create_partition();
    apply_changes(&fixture.index, &blocked, vec![Change::Put(create_note(1, "walnut"))]);
    fs::write(fixture.directory.path().join("partitions").join(blocked.id.to_string()), "not a directory").unwrap();
    fixture.index.flush().unwrap();
    assert_eq!(fixture.index.list_versions(), [(fixture.partition.id, 1)]);
    assert_eq!(fixture.reopen().search_keywords("walnut"), [0]);
}

#[test]
fn reset_recreates_and_locks_a_deleted_directory() {
    let fixture = IndexFixture::from_notes(&["walnut"]);
    fs::remove_dir_all(fixture.directory.path()).unwrap();
    assert!(fixture.index.flush().is_err());
    fixture.index.reset().unwrap();
    assert!(matches!(Index::open(fixture.directory.path(), STORE_ID, 0), Err(IndexError::Locked)));
    fixture.apply_changes(vec![Change::Put(create_note(1, "walnut"))]);
    fixture.index.flush().unwrap();
    assert_eq!(fixture.reopen().search_keywords("walnut"), [1]);
}

#[test]
fn files_contain_no_text_even_without_encryption() {
    let text = Text { tags: vec!["quince".into()], ..Text::from_content("zorro: walnut") };
    let fixture = IndexFixture::new([Document {
        project: Some("atlas".into()),
        thread: Some("lobby".into()),
        ..create_document(0, text)
    }]);
    fixture.index.flush().unwrap();
    assert!(contains_bytes(fixture.directory.path(), create_id(0).as_bytes()));
    for word in ["quinc", "zorro", "walnut", "atlas", "lobby"] {
        assert!(!contains_bytes(fixture.directory.path(), word.as_bytes()), "{word}");
    }
}

#[test]
fn removals_persist_and_are_purged_within_a_few_flushes() {
    let empty_note = create_note(0, "");
    let fixture = IndexFixture::new((0..9000).map(|number| Document { id: create_id(number), ..empty_note.clone() }));
    let later_numbers = [9001, 9002, 9003];
    fixture.apply_changes(later_numbers.map(|number| Change::Put(create_note(number, "walnut"))).into());
    fixture.index.flush().unwrap();
    fixture.apply_changes([5, 5000, 9001, 9002].map(|number| Change::Remove(create_id(number))).into());
    fixture.index.flush().unwrap();
    assert!(
        contains_bytes(fixture.directory.path(), create_id(9001).as_bytes()),
        "one flush should not rewrite everything"
    );

    let fixture = fixture.reopen();
    assert!(fixture.index.has_unpurged_files(fixture.partition.id));
    fixture.index.load_partition(&fixture.partition).unwrap();
    assert!(!fixture.index.has_unpurged_files(fixture.partition.id));
    (0..4).for_each(|_| fixture.index.flush().unwrap());
    assert_eq!(fixture.search_keywords("walnut"), [9003]);
    for number in [5, 5000, 9001] {
        assert!(!contains_bytes(fixture.directory.path(), create_id(number).as_bytes()), "{number}");
    }
    fixture.index.drop_partition(fixture.partition.id).unwrap();
    assert!(!contains_bytes(fixture.directory.path(), create_id(9003).as_bytes()));
    assert!(fixture.search_keywords("walnut").is_empty() && fixture.index.list_versions().is_empty());
}

#[test]
fn writers_read_their_own_writes_during_flushes_and_evictions() {
    let directory = TempDir::new().unwrap();
    let index = Index::open(directory.path(), STORE_ID, 0).unwrap();
    let partitions = [create_partition(), create_partition(), create_partition()];
    let is_done = AtomicBool::new(false);
    let write_and_read = |writer_index: usize| {
        let word = format!("word{writer_index}");
        for round in 1..60 {
            let number = 1000 * writer_index as u32 + round;
            apply_changes(
                &index,
                &partitions[writer_index],
                vec![Change::Put(create_note(number, &word)), Change::Remove(create_id(number - 1))],
            );
            let visible = [partitions[writer_index].clone(), partitions[(writer_index + 1) % 3].clone()];
            let actual_ids: Vec<Uuid> =
                index.search(&visible, &build_keyword_query(&word)).unwrap().iter().map(|hit| hit.id).collect();
            assert_eq!(actual_ids, [create_id(number)]);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                index.flush().unwrap();
            }
        });
        let results =
            [0, 1, 2].map(|writer_index| scope.spawn(move || write_and_read(writer_index))).map(|writer| writer.join());
        is_done.store(true, Ordering::Relaxed);
        assert!(results.iter().all(Result::is_ok));
    });
}
