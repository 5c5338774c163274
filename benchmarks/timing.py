"""Latency measurement and Markdown table output."""

import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import TypeVar

Item = TypeVar("Item")
INTERLEAVE_BATCH_SIZE = 20


def measure_latencies_ms(operation: Callable[[Item], object], items: Iterable[Item]) -> list[float]:
    latencies = []
    for item in items:
        start_time = time.perf_counter()
        operation(item)
        latencies.append((time.perf_counter() - start_time) * 1000)
    return latencies


def measure_interleaved_medians_ms(operations: list[Callable[[Item], object]], items: list[Item]) -> list[float]:
    """Alternates between `operations` in batches of `items`, so that background load affects them equally."""
    latencies_by_operation: list[list[float]] = [[] for _ in operations]
    for start in range(0, len(items), INTERLEAVE_BATCH_SIZE):
        for operation, latencies in zip(operations, latencies_by_operation, strict=True):
            latencies += measure_latencies_ms(operation, items[start : start + INTERLEAVE_BATCH_SIZE])
    return [median(latencies) for latencies in latencies_by_operation]


def compute_percentile(latencies: list[float], fraction: float) -> float:
    return sorted(latencies)[min(len(latencies) - 1, int(len(latencies) * fraction))]


def print_row(*cells: object) -> None:
    formatted = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(formatted) + " |", flush=True)


def print_header(*headings: str) -> None:
    print()
    print_row(*headings)
    print("|" + "---|" * len(headings))


def print_ratio_header() -> None:
    print_header("workload", "baseline", "baseline cost", "Cordon cost", "ratio", "target")


def print_ratio_row(
    workload: str, baseline: str, baseline_cost: float, cordon_cost: float, unit: str, target_ratio: float | None
) -> None:
    ratio = cordon_cost / baseline_cost
    target = "" if target_ratio is None else f"{target_ratio:.2f}, {'met' if ratio <= target_ratio else '**missed**'}"
    print_row(workload, baseline, f"{baseline_cost:.2f} {unit}", f"{cordon_cost:.2f} {unit}", ratio, target)
