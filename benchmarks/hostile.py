#!/usr/bin/env python3
"""Checks that `cordon redact --rules-only` takes linear time on worst-case inputs for its scanners.

    benchmarks/hostile.py target/release/cordon

Each input is one pattern repeated. An input four times as large should take about four times as long.
"""

import argparse
import resource
import subprocess
from pathlib import Path

PATTERNS = (
    "1", "1 ", "1-", "A1", "a@", "a@b.cc ", "sk-", "eyJ", "%40", "&#", "://", "[", "[contact:1]", "\u200b1", "市1-",
    "pw ", "pw=", 'pw="', "password ", "pin 1234 ", "key:", "dob 1 ", "seed lemon ", "call one ", " dot ", " -p",
    "1 Elm St ", "address A ", "ssn,dob\n", "|pw|a|\n", "PRIVATE KEY-----", "-----END PRIVATE KEY-----\n", "a" * 9 + "\n",
    "Otter9lamp ", "door is 4471 ", "her id 44719023 ", "lemon ", "1. lemon ", "a1b2c3d4e5f6a7b8 ", "key 2B ", "a @ ",
)  # fmt: skip


def measure_cpu_seconds(binary: Path, text: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [str(binary), "redact", "--rules-only", "--text"]
    subprocess.run(command, input=text.encode(), stdout=subprocess.DEVNULL, check=True, timeout=60)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kibibytes", type=int, default=1024)
    args = parser.parse_args()
    print(f"{'pattern':32}{'seconds':>8}{'growth':>8}")
    for pattern in PATTERNS:
        repetitions = args.kibibytes * 1024 // len(pattern.encode())
        quarter_size_seconds = measure_cpu_seconds(args.binary, pattern * (repetitions // 4))
        full_size_seconds = measure_cpu_seconds(args.binary, pattern * repetitions)
        print(f"{pattern!r:32}{full_size_seconds:8.2f}{full_size_seconds / quarter_size_seconds:8.1f}", flush=True)


if __name__ == "__main__":
    main()
