//! `cordon redact`: runs the classifier as a filter from stdin to stdout, with no server.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use cordon_classify::{Classifier, Options};
use cordon_core::{Category, Field, Text};
use cordon_embed::Embedder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const BUFFER_BYTES: usize = 256 << 10;
const MAX_LINE_MIB: u64 = 64;
const MAX_TEXT_MIB: u64 = 1024;
const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// Mask protected values and statements, from stdin to stdout
///
/// Reads JSON Lines with `id`, `title`, `summary`, `content` and `tags`, and writes `id`, `projection` and `findings`
/// for each. Needs no server.
#[derive(clap::Args)]
pub struct RedactArgs {
    /// Skip the model: much faster, but finds only the statements that the lexicon knows
    #[arg(long)]
    rules_only: bool,
    /// Read one plain text, and write it masked
    #[arg(long)]
    text: bool,
    /// The model's directory [default: downloaded once into the user's cache]
    #[arg(long, env = "CORDON_MODEL_DIR", value_name = "DIR")]
    model_dir: Option<PathBuf>,
}

#[derive(Deserialize)]
struct InputRecord<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    title: Option<String>,
    summary: Option<String>,
    content: Option<String>,
    tags: Option<Vec<Option<String>>>,
}

#[derive(Serialize)]
struct OutputRecord<'a> {
    id: Option<&'a RawValue>,
    projection: &'a Text,
    findings: Vec<OutputFinding>,
}

#[derive(Serialize)]
struct OutputFinding {
    number: u32,
    category: Category,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_categories: Vec<Category>,
    field: Field,
}

pub fn run(args: RedactArgs) -> anyhow::Result<()> {
    let classifier = if args.rules_only {
        Classifier::rules_only()
    } else {
        Classifier::with_model(Arc::new(Embedder::load(args.model_dir.as_deref())?))
    };
    let mut input = BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock());
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    let redact = if args.text { redact_text } else { redact_records };
    match redact(&classifier, &mut input, &mut output).and_then(|()| Ok(output.flush()?)) {
        // The reader, such as `head`, has closed the pipe and needs no more output.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe) => {
            Ok(())
        }
        result => result,
    }
}

/// Classifies the whole input as one record, because a label or a table header can be any distance from its values.
fn redact_text(
    classifier: &Classifier,
    input: &mut BufReader<impl Read>,
    output: &mut impl Write,
) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    if input.take((MAX_TEXT_MIB << 20) + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT_MIB << 20 {
        bail!("the text is longer than {MAX_TEXT_MIB} MiB; split it first");
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid_prefix = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
        anyhow!("line {}: not UTF-8", valid_prefix.filter(|&&byte| byte == b'\n').count() + 1)
    })?;
    let classified = classifier.classify(&Text::from_content(text), &Options::default())?;
    Ok(output.write_all(classified.projection.text().content.as_bytes())?)
}

fn redact_records(
    classifier: &Classifier,
    input: &mut BufReader<impl Read>,
    output: &mut impl Write,
) -> anyhow::Result<()> {
    let (mut line, mut output_line) = (Vec::new(), Vec::new());
    for line_number in 1_u64.. {
        // Flush before a read that can block, for a caller that waits for each output line.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        line.clear();
        output_line.clear();
        if input.take((MAX_LINE_MIB << 20) + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        redact_line(classifier, &line, &mut output_line).with_context(|| format!("line {line_number}"))?;
        output.write_all(&output_line)?;
    }
    Ok(())
}

fn redact_line(classifier: &Classifier, line: &[u8], output_line: &mut Vec<u8>) -> anyhow::Result<()> {
    if line.len() as u64 > MAX_LINE_MIB << 20 {
        bail!("longer than {MAX_LINE_MIB} MiB");
    }
    let line = str::from_utf8(line).map_err(|_| anyhow!("not UTF-8"))?.trim_start_matches(BYTE_ORDER_MARK).trim();
    if line.is_empty() {
        return Ok(());
    }
    if !line.starts_with('{') {
        bail!("not a JSON object; give one record a line, or use --text for plain text");
    }
    // serde's error message may quote the text.
    let record: InputRecord<'_> = serde_json::from_str(line).map_err(|error| match error.is_data() {
        true => anyhow!("title, summary and content must be strings, and tags a list of strings, each given once"),
        false => anyhow!("not valid JSON at column {}; give one record a line", error.column()),
    })?;
    let original = Text {
        title: record.title.unwrap_or_default(),
        summary: record.summary.unwrap_or_default(),
        content: record.content.unwrap_or_default(),
        tags: record.tags.into_iter().flatten().flatten().collect(),
    };
    let classified = classifier.classify(&original, &Options::default())?;
    let findings = classified.findings.iter();
    let findings = findings.map(|finding| OutputFinding {
        number: finding.number,
        category: finding.category,
        other_categories: finding.other_topics.clone(),
        field: finding.field,
    });
    let projection = classified.projection.text();
    serde_json::to_writer(
        &mut *output_line,
        &OutputRecord { id: record.id, projection, findings: findings.collect() },
    )?;
    output_line.push(b'\n');
    Ok(())
}
