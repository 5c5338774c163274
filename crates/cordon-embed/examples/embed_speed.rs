//! Times the model on one core: `cargo run --release -p cordon-embed --example embed_speed`.

use std::time::Instant;

use cordon_embed::{EmbedError, Embedder};

const SAMPLE_TEXT: &str = "the deploy moved to next week because the new search index was not ready";

fn main() -> Result<(), EmbedError> {
    let started_at = Instant::now();
    let embedder = Embedder::load(None)?;
    println!("load: {:.1?}", started_at.elapsed());
    for word_count in [4, 10, 18, 34, 58, 126] {
        let text = SAMPLE_TEXT.split(' ').cycle().take(word_count).collect::<Vec<_>>().join(" ");
        let mut durations = Vec::new();
        let mut token_count = 0;
        for _ in 0..200 {
            let started_at = Instant::now();
            token_count = embedder.embed(&text)?.token_count;
            durations.push(started_at.elapsed());
        }
        let (_, median, _) = durations.select_nth_unstable(100);
        println!("{token_count:3} tokens: {median:.2?} (median of 200)");
    }
    Ok(())
}
