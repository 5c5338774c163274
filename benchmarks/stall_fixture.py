"""What one row of the stall benchmark works with: a new tenant, and probes by two other users."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cordon import Client, Json, Server
from probes import Samples, generate_sentence, run_probes

ASYNC_HEADERS = {"Prefer": "respond-async"}
PROBE_MEMORY_COUNT = 50
MIN_MEASUREMENT_SECONDS = 2.0


class Fixture:
    def __init__(self, server: Server, tenant: str, scale: float) -> None:
        self.server = server
        self.tenant = tenant
        self.scale = scale
        self.generator = random.Random(1)
        self.samples: dict[str, Samples] = {}
        self.user = server.add_user("alice", "admin", tenant=tenant)
        self.colleague = server.add_user("bob", tenant=tenant)
        self.outsider = server.add_user("zoe", tenant=f"{tenant}-other")
        for client in (self.colleague, self.outsider):
            client.write_memories(self.generate_bodies(PROBE_MEMORY_COUNT))
            client.post("/search", query="warm")

    def scale_count(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def generate_bodies(self, count: int) -> list[Json]:
        return [{"content": generate_sentence(self.generator)} for _ in range(count)]

    def generate_prose(self, byte_count: int, distinct_count: int = 0) -> str:
        """With `distinct_count`, repeats that many sentences, which is quick to classify: the model reads each once."""
        sentence_count = byte_count // 30 + 1
        sentences = [generate_sentence(self.generator) for _ in range(distinct_count or sentence_count)]
        return " ".join(sentences * (sentence_count // len(sentences) + 1))[:byte_count]

    def post_async(self, path: str, body: Json, client: Client | None = None) -> Json:
        return (client or self.user).call_api("POST", path, body, ASYNC_HEADERS)

    def wait_for_backlog(self) -> None:
        while any(self.user.call_api("GET", "/backlog")[key] for key in ("pending", "reprojecting")):
            time.sleep(0.2)

    def store_memories(self, bodies: list[Json]) -> list[str]:
        """Returns the ids once the memories are classified and indexed."""
        ids: list[str] = [self.post_async("/memories", body)["id"] for body in bodies]
        self.wait_for_backlog()
        self.user.post("/search", query="warm", limit=1)
        return ids

    def measure_list_cpu_ms(self) -> float:
        """Call it outside `measure`, whose probes use the server's CPU too."""
        call_count = 30
        cpu_seconds = self.server.get_cpu_seconds()
        for _ in range(call_count):
            self.user.call_api("GET", "/memories")
        return (self.server.get_cpu_seconds() - cpu_seconds) * 1000 / call_count

    @contextmanager
    def measure(self, min_seconds: float = MIN_MEASUREMENT_SECONDS) -> Iterator[None]:
        """Runs the probes during the block, and for at least `min_seconds`."""
        tokens = {"colleague": self.colleague.token, "outsider": self.outsider.token}
        with run_probes(self.server.port, tokens) as self.samples:
            deadline = time.monotonic() + min_seconds
            yield
            time.sleep(max(0, deadline - time.monotonic()))
