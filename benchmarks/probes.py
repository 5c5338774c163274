"""Times other users' searches and short writes in the background, while a benchmark loads the server."""

import http.client
import multiprocessing
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event

from cordon import Client

NOUNS = ("roadmap", "build", "review", "release", "cache", "queue", "index", "schema", "shelf", "meeting", "draft")
MEAN_PAUSE_SECONDS = 0.05


@dataclass
class Samples:
    latencies_ms: list[float] = field(default_factory=list)
    error_count: int = 0


def generate_sentence(generator: random.Random) -> str:
    return "The {} {} follows the {} {} {}.".format(*generator.choices(NOUNS, k=5))


def send_search(client: Client, generator: random.Random) -> None:
    client.post("/search", query=" ".join(generator.choices(NOUNS, k=3)))


def send_write(client: Client, generator: random.Random) -> None:
    """Returns once the memory is searchable."""
    memory = client.post("/memories", content=generate_sentence(generator))
    while memory["status"] == "pending":
        time.sleep(0.02)
        memory = client.call_api("GET", f"/memories/{memory['id']}")


OPERATIONS = {"search": send_search, "write": send_write}


def collect_samples(client: Client, operation: Callable[[Client, random.Random], None], stop_event: Event) -> Samples:
    samples, generator = Samples(), random.Random()
    while True:
        start_time = time.perf_counter()
        try:
            operation(client, generator)
        except (RuntimeError, OSError, http.client.HTTPException):
            samples.error_count += 1
            client.connection.close()
        samples.latencies_ms.append((time.perf_counter() - start_time) * 1000)
        if stop_event.wait(generator.uniform(0.5, 1.5) * MEAN_PAUSE_SECONDS):
            return samples


def run_probe_process(port: int, tokens: dict[str, str], stop_event: Event, pipe: Connection) -> None:
    """Each user and operation has its own thread, so that a stalled write hides no slow search."""
    with ThreadPoolExecutor(len(tokens) * len(OPERATIONS)) as pool:
        futures = {
            f"{user} {name}": pool.submit(collect_samples, Client(port, token), operation, stop_event)
            for user, token in tokens.items()
            for name, operation in OPERATIONS.items()
        }
        pipe.send("started")
        pipe.send({name: future.result() for name, future in futures.items()})


@contextmanager
def run_probes(port: int, tokens: dict[str, str]) -> Iterator[dict[str, Samples]]:
    """Yields a dict that is filled when the block exits, with keys such as "colleague search".

    The probes run in their own process, so that the caller's JSON work does not hold their interpreter lock.
    """
    context = multiprocessing.get_context("spawn")
    stop_event = context.Event()
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=run_probe_process, args=(port, tokens, stop_event, sender), daemon=True)
    process.start()
    sender.close()
    receiver.recv()
    samples: dict[str, Samples] = {}
    try:
        yield samples
    finally:
        stop_event.set()
        samples.update(receiver.recv())
        process.join()
