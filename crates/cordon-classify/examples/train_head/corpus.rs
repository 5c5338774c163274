//! Loads the labelled sentences, and augments them with variants that resemble real notes.

use std::error::Error;
use std::fs;
use std::path::Path;

use cordon_classify::training::{Features, TOPICS};
use cordon_core::Category;
use cordon_embed::{EmbedError, Embedder};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

const SPEAKERS: [&str; 12] =
    ["Ana", "Tom", "Priya", "Kofi", "Mei", "Jonas", "Leila", "Sam", "Diego", "Ruth", "User", "Note"];
const CLAUSE_SEPARATORS: [&str; 6] = ["; ", ", and ", ", but ", " - ", ", so ", ", "];
const MAX_TAG_WORDS: usize = 7;

pub struct LabelledSentence {
    pub file_stem: String,
    topic: Option<Category>,
    text: String,
}

pub struct Example {
    pub topic: Option<Category>,
    pub features: Features,
}

pub fn load_sentences(directory: &Path) -> Result<Vec<LabelledSentence>, Box<dyn Error>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    let mut sentences = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "tsv")) {
        let file_stem = path.file_stem().unwrap_or_default().to_string_lossy();
        for (line_number, line) in (1..).zip(fs::read_to_string(path)?.lines()) {
            let (topic, text) = parse_line(line)
                .ok_or(format!("{file_stem}.tsv, line {line_number}: expected a label, a tab and text"))?;
            sentences.push(LabelledSentence { file_stem: file_stem.to_string(), topic, text: text.to_owned() });
        }
    }
    Ok(sentences)
}

fn parse_line(line: &str) -> Option<(Option<Category>, &str)> {
    let (label, text) = line.split_once('\t')?;
    let topic = label.parse().ok().filter(|topic| TOPICS.contains(topic));
    (topic.is_some() || label == "none").then_some((topic, text))
}

/// Returns a variant of every third sentence, with the same label: as a tag, after a speaker's name, or joined to a
/// harmless clause.
pub fn generate_variants(sentences: &[LabelledSentence], rng: &mut StdRng) -> Vec<LabelledSentence> {
    let harmless: Vec<_> = sentences.iter().filter(|sentence| sentence.topic.is_none()).collect();
    sentences.iter().step_by(3).filter_map(|sentence| generate_variant(sentence, &harmless, rng)).collect()
}

fn generate_variant(
    sentence: &LabelledSentence,
    harmless: &[&LabelledSentence],
    rng: &mut StdRng,
) -> Option<LabelledSentence> {
    let words: Vec<&str> =
        sentence.text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let harmless_text = &harmless.choose(rng)?.text;
    let separator = CLAUSE_SEPARATORS.choose(rng)?;
    let text = match rng.random_range(0..4) {
        0 | 1 if words.len() <= MAX_TAG_WORDS => words.join("-").to_lowercase(),
        0 | 2 => format!("{}: {}", SPEAKERS.choose(rng)?, sentence.text),
        1 => format!("{}{separator}{}", harmless_text.trim_end_matches('.'), sentence.text),
        _ => format!("{}{separator}{harmless_text}", sentence.text.trim_end_matches('.')),
    };
    Some(LabelledSentence { file_stem: sentence.file_stem.clone(), topic: sentence.topic, text })
}

pub fn build_examples(sentences: &[LabelledSentence], embedder: &Embedder) -> Result<Vec<Example>, EmbedError> {
    let mut examples = Vec::with_capacity(sentences.len());
    for sentence in sentences {
        let features = Features::extract(&sentence.text, &embedder.embed(&sentence.text)?);
        examples.push(Example { topic: sentence.topic, features });
    }
    Ok(examples)
}
