//! Trains the topic head from `corpus/training` and writes it into the crate's source.
//!
//!     cargo run --release -p cordon-classify --example train_head
//!
//! Given the names of training files (`-- chat email`), it leaves them out, reports how it does on them and writes nothing.

mod corpus;
mod fit;

use std::error::Error;
use std::path::{Path, PathBuf};

use cordon_classify::training::Head;
use cordon_embed::Embedder;
use rand::SeedableRng;
use rand::rngs::StdRng;

use corpus::Example;

fn main() -> Result<(), Box<dyn Error>> {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let left_out: Vec<String> = std::env::args().skip(1).collect();
    let embedder = Embedder::load(std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from).as_deref())?;
    let mut random = StdRng::seed_from_u64(1);

    let lines = corpus::read(&crate_folder.join("../../corpus/training"))?;
    if let Some(name) = left_out.iter().find(|&name| lines.iter().all(|line| line.file != *name)) {
        return Err(format!("corpus/training has no {name}.tsv").into());
    }
    let (unseen, mut seen): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| left_out.contains(&line.file));
    seen.extend(corpus::variants(&seen, &mut random));
    eprintln!("training on {} sentences and variants", seen.len());
    let head = fit::fit(&corpus::embed(&seen, &embedder)?, &mut random);

    if left_out.is_empty() {
        std::fs::write(crate_folder.join("src/topics/data/head.bin"), postcard::to_vec(&head)?)?;
        eprintln!("wrote src/topics/data/head.bin; if it changed, raise cordon_classify::VERSION");
    } else {
        report(&head, &corpus::embed(&unseen, &embedder)?);
    }
    Ok(())
}

fn report(head: &Head, examples: &[Example]) {
    let (harmless, sensitive): (Vec<_>, Vec<_>) = examples.iter().partition(|example| example.topic.is_none());
    let opinions = |examples: &[&Example]| examples.iter().map(|example| head.opinion(&example.features)).collect();
    let (of_harmless, of_sensitive): (Vec<_>, Vec<_>) = (opinions(&harmless), opinions(&sensitive));
    let percent = |count: usize, total: usize| 100.0 * count as f32 / total.max(1) as f32;
    println!("{} sensitive and {} harmless sentences, judged by the head alone", sensitive.len(), harmless.len());
    for bar in [0.4, 0.5, 0.6, 0.7] {
        let missed = percent(of_sensitive.iter().filter(|opinion| opinion.score < bar).count(), sensitive.len());
        let flagged = percent(of_harmless.iter().filter(|opinion| opinion.score >= bar).count(), harmless.len());
        println!("from a score of {bar}: {missed:.1}% missed, {flagged:.1}% wrongly flagged");
    }
    let right = sensitive.iter().zip(&of_sensitive).filter(|(example, opinion)| example.topic == Some(opinion.topic));
    println!("{:.1}% of topics named rightly", percent(right.count(), sensitive.len()));
}
