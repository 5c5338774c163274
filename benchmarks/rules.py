#!/usr/bin/env python3
"""Compares the throughput of `cordon redact --rules-only` with Kingfisher's, on one core.

    pip install kingfisher-secret-scanner
    benchmarks/rules.py target/release/cordon ~/.cargo/registry/src

Both programs get the same records: those of corpus/dev, and each file type under DIRECTORY split at two sizes.
Times are CPU time, best of several runs.
Cordon's include starting up, reading JSON and writing it; Kingfisher's are of scanning alone, through its library, with
its rules already compiled. That library validates nothing unless asked, and does not check for updates.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from importlib import import_module
from itertools import count, cycle
from pathlib import Path

from leaks import load_corpus_cases

FILE_PATTERNS = {"Markdown": "*.md", "Rust": "*.rs"}
RECORD_SIZES_CHARS = (1_000, 30_000)


def read_file_records(directory: Path, pattern: str, size: int) -> Iterator[str]:
    """Yields records of about `size` characters, made of whole lines of the files that match `pattern`."""
    record = ""
    for path in cycle(sorted(directory.rglob(pattern), key=lambda path: path.name[::-1])):
        for line in path.read_text(encoding="utf-8", errors="replace")[:100_000].splitlines(keepends=True):
            record += line
            if len(record) >= size:
                yield record
                record = ""


def generate_corpus_records() -> Iterator[str]:
    """Yields the records of corpus/dev indefinitely. They are short, and most contain a protected span."""
    for seed in count():
        yield from (str(case.record) for case in load_corpus_cases(Path(__file__).parents[1] / "corpus/dev", seed))


def take_bytes(source: Iterator[str], total_bytes: int) -> list[bytes]:
    records = []
    for record in source:
        records.append(record.encode())
        total_bytes -= len(records[-1])
        if total_bytes <= 0:
            break
    return records


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_cordon_seconds(binary: Path, texts: list[bytes]) -> float:
    with tempfile.TemporaryFile() as input_file:
        input_file.writelines(
            json.dumps({"content": text.decode()}, ensure_ascii=False).encode() + b"\n" for text in texts
        )
        input_file.seek(0)
        start = get_child_cpu_seconds()
        subprocess.run([binary, "redact", "--rules-only"], stdin=input_file, stdout=subprocess.DEVNULL, check=True)
        return get_child_cpu_seconds() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--megabytes", type=int, default=16)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    scanner = import_module("kingfisher_sdk").Scanner()

    def measure_kingfisher_seconds(texts: list[bytes]) -> float:
        start = time.process_time()
        for text in texts:
            scanner.scan(text)
        return time.process_time() - start

    sources = {
        f"{file_type}, {size} B": read_file_records(args.directory, FILE_PATTERNS[file_type], size)
        for file_type in FILE_PATTERNS
        for size in RECORD_SIZES_CHARS
    }
    print(f"{'records':20}{'Cordon MB/s':>14}{'Kingfisher MB/s':>18}{'ratio':>8}")
    for name, source in {"notes": generate_corpus_records(), **sources}.items():
        if texts := take_bytes(source, args.megabytes * 10**6):
            runs = [
                (measure_cordon_seconds(args.binary, texts), measure_kingfisher_seconds(texts))
                for _ in range(args.runs)
            ]
            cordon_throughput, kingfisher_throughput = (
                sum(map(len, texts)) / 1e6 / min(seconds) for seconds in zip(*runs, strict=True)
            )
            print(
                f"{name:20}{cordon_throughput:14.0f}{kingfisher_throughput:18.0f}{cordon_throughput / kingfisher_throughput:8.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
