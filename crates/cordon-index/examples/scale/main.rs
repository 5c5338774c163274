//! Measures search latency on a synthetic store, by the number of visible memories. Linux only: it reads `/proc`.
//!
//!     cargo run --release -p cordon-index --example scale -- MEMORIES [BUDGET_MIB]

mod corpus;
#[path = "../../tests/index/key.rs"]
mod key;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cordon_index::{Change, Index, Partition, Query};
use uuid::Uuid;

use crate::corpus::Corpus;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each caller's partition count and memories per partition. Callers are added while they fit in `MEMORIES`.
const CALLER_PROFILES: [(usize, usize); 5] = [(1, 600), (100, 6), (1, 5000), (100, 50), (1, 50_000)];
/// The rest of the store is in partitions of this size.
const FILLER_PARTITION_SIZE: usize = 10_000;
const BATCH_SIZE: usize = 1000;
const BATCHES_PER_FLUSH: u64 = 10;
const SAMPLE_COUNT: usize = 201;

struct Benchmark {
    index: Index,
    corpus: Corpus,
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let memory_count: usize = arguments.next().context("usage: scale MEMORIES [BUDGET_MIB]")?.parse()?;
    let budget_bytes = arguments.next().map_or(Ok(512), |mebibytes| mebibytes.parse::<usize>())? << 20;
    let directory = tempfile::tempdir()?;
    let open_index = || Index::open(directory.path(), Uuid::nil(), budget_bytes);
    let mut benchmark = Benchmark { index: open_index()?, corpus: Corpus::new() };

    let (started_at, mut remaining) = (Instant::now(), memory_count);
    let (mut callers, mut all_partitions) = (Vec::new(), Vec::new());
    for (partition_count, partition_size) in CALLER_PROFILES {
        let Some(rest) = remaining.checked_sub(partition_count * partition_size) else { break };
        let partitions =
            (0..partition_count).map(|_| benchmark.fill_partition(partition_size)).collect::<Result<Vec<_>>>()?;
        all_partitions.extend(partitions.clone());
        callers.push((partition_count * partition_size, partitions));
        remaining = rest;
    }
    for start in (0..remaining).step_by(FILLER_PARTITION_SIZE) {
        all_partitions.push(benchmark.fill_partition(FILLER_PARTITION_SIZE.min(remaining - start))?);
    }
    println!("{memory_count} memories indexed in {:.1?}; peak resident {}", started_at.elapsed(), read_peak_rss()?);

    drop(benchmark.index);
    benchmark.index = open_index()?;
    println!("visible  partitions  first search     hybrid    keyword  write, then search");
    for (visible_count, partitions) in &callers {
        benchmark.print_timings(*visible_count, partitions)?;
    }
    for partition in &all_partitions {
        benchmark.time_search(std::slice::from_ref(partition), true)?;
    }
    println!("after a search in each partition: peak resident {}", read_peak_rss()?);
    benchmark.print_timings(memory_count, &all_partitions)?;
    println!("after searches of all at once: peak resident {}", read_peak_rss()?);
    Ok(())
}

impl Benchmark {
    fn fill_partition(&mut self, partition_size: usize) -> Result<Partition> {
        let partition = key::create_partition();
        for (version, start) in (0..).zip((0..partition_size).step_by(BATCH_SIZE)) {
            let changes = (0..BATCH_SIZE.min(partition_size - start))
                .map(|_| Change::Put(self.corpus.generate_document()))
                .collect();
            self.index.apply(&partition, version, version + 1, changes)?;
            if (version + 1) % BATCHES_PER_FLUSH == 0 {
                self.index.flush()?;
            }
        }
        self.index.flush()?;
        Ok(partition)
    }

    fn print_timings(&mut self, visible_count: usize, partitions: &[Partition]) -> Result<()> {
        let first = self.time_search(partitions, true)?;
        let hybrid = measure_median(|| self.time_search(partitions, true))?;
        let keyword = measure_median(|| self.time_search(partitions, false))?;
        let after_write = measure_median(|| self.time_write_then_search(partitions))?;
        println!(
            "{visible_count:7} {:11} {first:13.2?} {hybrid:10.2?} {keyword:10.2?} {after_write:19.2?}",
            partitions.len()
        );
        Ok(self.index.flush()?)
    }

    fn time_search(&mut self, partitions: &[Partition], is_hybrid: bool) -> Result<Duration> {
        let (text, vector) = self.corpus.generate_query();
        let query = Query { text: &text, vector: is_hybrid.then_some(&vector), limit: 10, ..Query::default() };
        let started_at = Instant::now();
        std::hint::black_box(self.index.search(partitions, &query)?);
        Ok(started_at.elapsed())
    }

    /// The memory is removed again, so that the store keeps its size.
    fn time_write_then_search(&mut self, partitions: &[Partition]) -> Result<Duration> {
        let partition = partitions.first().context("a caller has no partition")?;
        let (document, version) = (self.corpus.generate_document(), self.index.get_version(partition)?);
        let (id, started_at) = (document.id, Instant::now());
        self.index.apply(partition, version, version + 1, vec![Change::Put(document)])?;
        let elapsed = started_at.elapsed() + self.time_search(partitions, true)?;
        self.index.apply(partition, version + 1, version + 2, vec![Change::Remove(id)])?;
        ensure!(self.index.get_version(partition)? == version + 2, "a write was not applied");
        Ok(elapsed)
    }
}

fn measure_median(mut run: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut durations = (0..SAMPLE_COUNT).map(|_| run()).collect::<Result<Vec<_>>>()?;
    Ok(*durations.select_nth_unstable(SAMPLE_COUNT / 2).1)
}

fn read_peak_rss() -> Result<String> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM in /proc/self/status")?;
    Ok(format!("{} MB", line.trim_end_matches("kB").trim().parse::<u64>()? * 1024 / 1_000_000))
}
