"""Runs Cordon and its peers side by side on the same data, and prints Markdown tables."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import features
import latency_suite
import peers
from cordon import BINARY, Server, run_server, run_services
from dataset import Dataset
from timing import print_header, print_ratio_header, print_row

BENCHMARKS_DIRECTORY = Path(__file__).resolve().parent
SECTIONS = {
    "mem0": "search and write against mem0",
    "features": "MCP, hooks, import, many channels and the adapter",
    "pgvector": "search in a large store against PostgreSQL with pgvector",
    "wide": "every route, tool, command and page, on both deployments, small and large",
    "rules": "the rules alone against Kingfisher",
}
AUDIT_RECORDS_PER_MEMORY = 10


@contextmanager
def run_postgres_copy(embedded: Server) -> Iterator[Server]:
    with run_services() as settings, tempfile.TemporaryDirectory() as directory:
        server = Server(
            Path(directory), embedded.cores, settings | {"XDG_CONFIG_HOME": embedded.environment["XDG_CONFIG_HOME"]}
        )
        embedded.run_command("backup", f"{directory}/store.backup")
        server.run_command("restore", f"{directory}/store.backup")
        server.run_command("operator", "reapply", "--nothing-to-reapply")
        server.start()
        try:
            yield server
        finally:
            server.stop()


def run_latency_suite(server: Server, dataset: Dataset) -> dict[str, float]:
    server.add_user("bob").post("/search", query="warm")
    server.wait_until_idle()
    return latency_suite.LatencySuite(server, dataset, "bob").run() | latency_suite.measure_concurrent_load(
        server, dataset, "bob"
    )


def benchmark_store(
    dataset: Dataset, memory_count: int, with_pgvector: bool, with_latency_suite: bool, is_large: bool
) -> list[dict[str, float]]:
    """Writes `memory_count` / 2 memories each for alice and bob. The latency suite first doubles bob's memories."""
    with run_server() as server:
        alice, bob = server.add_user("alice"), server.add_user("bob")
        alice.write_memories(dataset.generate_bodies(memory_count // 2))
        bob.write_memories(dataset.generate_bodies(memory_count // 2, seed=2))
        if with_pgvector:
            peers.compare_with_pgvector(
                dataset, server, alice.create_agent().token, memory_count // 2, memory_count // 2
            )
        if not with_latency_suite:
            return []
        bob.write_memories(dataset.generate_bodies(memory_count // 2, seed=3))
        latency_suite.add_audit_records(server, memory_count * (AUDIT_RECORDS_PER_MEMORY - 1))
        server.wait_until_idle()
        results = []
        with run_postgres_copy(server) as scaled_out:
            for name, measured_server in (("SQLite", server), ("PostgreSQL", scaled_out)):
                scaled_out.wait_until_idle()
                results.append(run_latency_suite(measured_server, dataset))
                if is_large:
                    features.benchmark_deactivation(dataset, measured_server, "bob", name)
                    measured_server.wait_until_idle()
        return results


def main() -> None:
    section_help = "\n".join(f"  {name:10}{description}" for name, description in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"sections:\n{section_help}\n\n`benchmarks/run stalls --help` describes the load benchmark.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "set", type=Path, help="a retrieval set: a JSON list of {memories: [{content}], queries: [{query}]}"
    )
    parser.add_argument("sections", nargs="*", choices=SECTIONS, metavar="section", help="default: all")
    parser.add_argument("--large", type=int, default=100_000, help="the large store's memories (default: %(default)s)")
    arguments = parser.parse_args()
    dataset, sections = Dataset(arguments.set), arguments.sections or SECTIONS

    print_ratio_header()
    if "mem0" in sections:
        peers.compare_with_mem0(dataset)
    if "features" in sections:
        features.benchmark_interfaces(dataset)
        features.benchmark_import(dataset)
        features.benchmark_channel_count(dataset)
        features.benchmark_adapter(dataset)
    if "pgvector" in sections or "wide" in sections:
        large_results = benchmark_store(
            dataset, arguments.large, "pgvector" in sections, "wide" in sections, is_large=True
        )
    if "wide" in sections:
        small_results = benchmark_store(
            dataset, arguments.large // 100, with_pgvector=False, with_latency_suite=True, is_large=False
        )
        print_header("median ms", "SQLite, small", "SQLite, large", "PostgreSQL, small", "PostgreSQL, large")
        for name in small_results[0]:
            print_row(
                name, small_results[0][name], large_results[0][name], small_results[1][name], large_results[1][name]
            )
    if "rules" in sections:
        print(flush=True)
        registry = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry/src")
        subprocess.check_call([sys.executable, BENCHMARKS_DIRECTORY / "rules.py", BINARY, registry])


if __name__ == "__main__":
    main()
