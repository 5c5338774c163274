#!/usr/bin/env python3
"""Measures the leak rate and the false-positive rate of `cordon redact`.

    benchmarks/leaks.py target/release/cordon corpus/blind
    benchmarks/leaks.py target/release/cordon ~/.cargo/registry/src --prose

SET is a corpus directory, or a JSON Lines file whose records list their `protected` spans. With --prose it is any
directory: its Markdown files are split into records that are all assumed to be non-sensitive. A span has leaked if half
of its letters and digits (at least 8, at most 32) appear contiguously in the projection.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from runpy import run_path
from unicodedata import normalize

MIN_PROSE_RECORD_CHARS = 400
CATEGORY_GROUPS = dict.fromkeys(["credential", "government_id", "financial_account", "contact"], "all values")
# Matches the start of a span, the end of a span, or a placeholder for a generated value.
MARKUP_PATTERN = re.compile(r"(\[\[[a-z_]+\||\]\](?!\])|\{\{\w+\}\})")


@dataclass
class Record:
    title: str = ""
    summary: str = ""
    content: str = ""
    tags: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join([self.title, self.summary, self.content, *self.tags])


@dataclass
class ProtectedSpan:
    category: str
    text: str = ""


@dataclass
class Case:
    record: Record
    spans: list[ProtectedSpan] = field(default_factory=list)
    expected_phrases: list[str] = field(default_factory=list)


def load_labelled_cases(path: Path) -> Iterator[Case]:
    """Skips records that are marked `unscored` and have no protected span."""
    with path.open(encoding="utf-8") as file:
        for row in map(json.loads, filter(str.strip, file)):
            record = Record(**{name: row[name] for name in vars(Record()) if row.get(name)})
            spans = [ProtectedSpan(span["category"], span["text"]) for span in row.get("protected", [])]
            if spans or not row.get("unscored"):
                yield Case(record, spans, row.get("keep", []))


def load_corpus_cases(directory: Path, seed: int) -> Iterator[Case]:
    generators = run_path(str(directory / "fakes.py"))["GENERATORS"]
    rng = Random(seed)

    def expand_markup(markup: str, spans: list[ProtectedSpan]) -> str:
        plain, is_in_span = "", False
        for token in MARKUP_PATTERN.split(markup):
            is_markup = MARKUP_PATTERN.fullmatch(token) is not None
            if is_markup and token.startswith("[[") and not is_in_span:
                spans.append(ProtectedSpan(token[2:-1]))
                is_in_span = True
            elif token == "]]" and is_in_span:
                is_in_span = False
            else:
                generate = generators.get(token[2:-2]) if is_markup else None
                text = generate(rng) if generate else token
                plain += text
                if is_in_span:
                    spans[-1].text += text
        return plain

    for case in load_labelled_cases(directory / "records.jsonl"):
        record = case.record
        texts = [
            expand_markup(text, case.spans) for text in [record.title, record.summary, record.content, *record.tags]
        ]
        record.title, record.summary, record.content, *record.tags = texts
        yield case


def load_prose_cases(directory: Path) -> Iterator[Case]:
    texts = set()
    for path in directory.rglob("*.md"):
        text = ""
        for paragraph in re.split(r"\n\s*\n", path.read_text(encoding="utf-8", errors="replace")):
            text += paragraph + "\n\n"
            if len(text) > MIN_PROSE_RECORD_CHARS:
                texts.add(text)
                text = ""
    return (Case(Record(content=text)) for text in sorted(texts))


def normalize_text(text: str) -> str:
    """Keeps only letters and digits, so that a change of case, width or spacing cannot hide a leak."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", text)).casefold()


def count_ngrams(text: str, length: int) -> Counter[str]:
    normalized = normalize_text(text)
    return Counter(normalized[end - length : end] for end in range(length, len(normalized) + 1))


def is_leaked(span: str, original: Record, projection: Record) -> bool:
    size = len(normalize_text(span))
    if size == 0:
        return span in str(projection)
    ngram_length = min(size, 8) if size < 16 else min(size // 2, 32)
    # N-grams that also occur outside `span` in the original do not count as leaked.
    ngrams_outside_span = count_ngrams(str(original).replace(span, ""), ngram_length)
    extra_ngrams = count_ngrams(str(projection), ngram_length) - ngrams_outside_span
    return bool(extra_ngrams & count_ngrams(span, ngram_length))


def score_case(case: Case, projection: Record) -> Iterator[tuple[str, bool]]:
    """Yields the name of each metric that `case` counts towards, and whether the case is an error for it."""
    if not case.spans:
        yield "clean records changed", projection != case.record
        return
    yield "sensitive records left untouched", projection == case.record
    for phrase in case.expected_phrases:
        yield "harmless phrases lost", normalize_text(phrase) not in normalize_text(str(projection))
    for span in case.spans:
        has_leaked = is_leaked(span.text, case.record, projection)
        yield f"leaked: {span.category}", has_leaked
        yield f"leaked: {CATEGORY_GROUPS.get(span.category, 'all topics')}", has_leaked


def redact_records(binary: Path, records: list[Record], rules_only: bool) -> list[Record]:
    command = [str(binary), "redact"] + ["--rules-only"] * rules_only
    output = subprocess.check_output(command, input="\n".join(json.dumps(vars(record)) for record in records).encode())
    return [Record(**json.loads(line)["projection"]) for line in output.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("set", type=Path)
    parser.add_argument("--prose", action="store_true")
    parser.add_argument("--rules-only", action="store_true")
    parser.add_argument("--seed", type=int, default=1, help="seed for the generated values of a corpus")
    args = parser.parse_args()
    if args.prose:
        cases = list(load_prose_cases(args.set))
    else:
        cases = list(load_corpus_cases(args.set, args.seed) if args.set.is_dir() else load_labelled_cases(args.set))
    projections = redact_records(args.binary, [case.record for case in cases], args.rules_only)
    outcome_counts = Counter(outcome for pair in zip(cases, projections, strict=True) for outcome in score_case(*pair))
    for metric in sorted({metric for metric, _ in outcome_counts}):
        error_count = outcome_counts[metric, True]
        total = error_count + outcome_counts[metric, False]
        print(f"{metric:34}{error_count:6} of {total:<6}{error_count / total:7.1%}")


if __name__ == "__main__":
    main()
