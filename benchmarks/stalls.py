"""Measures how much one user's heavy operation delays other users, and prints a Markdown table. Linux only.

During each row's operation, a colleague in the same tenant and an outsider in another one each search and write a
sentence. A cell is their p99 as a ratio to that on the idle server. The exit status is 1 if a row misses a target.
"""

import argparse
import http.client
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from cordon import Server, run_services
from probes import Samples
from stall_fixture import Fixture
from stall_rows import ROWS
from timing import compute_percentile, print_header, print_row

MAX_P99_RATIO = 5.0
MAX_RESIDENT_MEGABYTES = 600
IDLE_SECONDS = 15
SERVICE_VARIABLES = ("CORDON_DATABASE_URL", "CORDON_AMQP_URL")


def compute_p99_ms(samples: Samples) -> float:
    return compute_percentile(samples.latencies_ms, 0.99)


def format_slowest(fixture: Fixture) -> str:
    """A stall yields only one sample, which a p99 can miss."""
    return f"{max(max(samples.latencies_ms) for samples in fixture.samples.values()):,.0f} ms"


def mark_miss(text: str, is_met: bool) -> str:
    return text if is_met else f"**{text}**"


def measure_idle_p99s_ms(server: Server, scale: float) -> dict[str, float]:
    """Also prints the table's header and first row."""
    fixture = Fixture(server, "idle", scale)
    with fixture.measure(max(3.0, IDLE_SECONDS * min(scale, 1.0))):
        pass
    p99s_ms = {name: compute_p99_ms(samples) for name, samples in fixture.samples.items()}
    print_header("input", *p99s_ms, "slowest", "peak MB", "result")
    cells = (f"{p99_ms:.1f} ms" for p99_ms in p99s_ms.values())
    print_row("Idle", *cells, format_slowest(fixture), f"{server.get_peak_resident_megabytes():.0f}", "")
    return p99s_ms


def measure_row(server: Server, name: str, scale: float, idle_p99s_ms: dict[str, float]) -> bool:
    """Prints the row, and returns whether it met every target. A new process gives it its own peak memory."""
    description = ROWS[name].__doc__
    server.restart()
    try:
        fixture = Fixture(server, name, scale)
        result = ROWS[name](fixture)
    except (RuntimeError, OSError, http.client.HTTPException) as error:
        print_row(description, *[""] * (len(idle_p99s_ms) + 2), f"**failed:** {error}")
        return False
    cells = []
    for probe, samples in fixture.samples.items():
        ratio = compute_p99_ms(samples) / idle_p99s_ms[probe]
        errors = f", {samples.error_count} errors" if samples.error_count else ""
        cells.append((f"{ratio:.1f}{errors}", ratio <= MAX_P99_RATIO and not errors))
    megabytes = server.get_peak_resident_megabytes()
    cells += [(format_slowest(fixture), True), (f"{megabytes:.0f}", megabytes < MAX_RESIDENT_MEGABYTES)]
    print_row(description, *(mark_miss(*cell) for cell in cells), result)
    return all(is_met for _, is_met in cells)


def parse_arguments() -> argparse.Namespace:
    row_help = "\n".join(f"  {name:18}{run_row.__doc__}" for name, run_row in ROWS.items())
    parser = argparse.ArgumentParser(
        prog="benchmarks/run stalls",
        description=__doc__,
        epilog=f"rows:\n{row_help}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="row", help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each row's size, up to 1 (default: 1)")
    parser.add_argument(
        "--postgres",
        action="store_true",
        help="use PostgreSQL and RabbitMQ: those of CORDON_DATABASE_URL, an empty database, and CORDON_AMQP_URL, or "
        "else temporary ones",
    )
    arguments = parser.parse_args()
    if unknown_rows := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"unknown rows: {', '.join(unknown_rows)}")
    if not 0 < arguments.scale <= 1:
        parser.error(f"--scale must be above 0 and at most 1: it is {arguments.scale}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    with ExitStack() as stack:
        settings: dict[str, str] = {}
        if arguments.postgres and all(name in os.environ for name in SERVICE_VARIABLES):
            settings = {name: os.environ[name] for name in SERVICE_VARIABLES}
        elif arguments.postgres:
            settings = stack.enter_context(run_services())
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = Server(directory, set(sorted(os.sched_getaffinity(0))[:2]), settings)
        server.start()
        stack.callback(server.stop)
        idle_p99s_ms = measure_idle_p99s_ms(server, arguments.scale)
        results = [measure_row(server, name, arguments.scale, idle_p99s_ms) for name in arguments.rows or ROWS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
