#!/usr/bin/env python3
"""Load-tests a temporary server on loopback, under a memory limit, and prints the figures in docs/scaling.md.

usage: benchmarks/load.py BINARY [stages] [limits] [fairness] [overload] [soak]

It uses SQLite unless CORDON_DATABASE_URL names an empty database, which can be used for only one scenario. Linux only.
"""

import http.client
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

MEMORY_LIMIT_BYTES = 2 << 30
INHERITED_VARIABLES = ("CORDON_MODEL_DIR", "CORDON_DATABASE_URL", "CORDON_AMQP_URL")
VOCABULARY = (
    "the team moved a build to review before release and we found that cache queue index deploy schema shelf meeting"
    " draft server client test branch report friday budget design needs slower after plan with for new old"
)
WORDS = VOCABULARY.split()


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def encode_json(body: object) -> bytes:
    return json.dumps(body).encode()


def generate_memory() -> dict[str, str]:
    """Returns a memory body with three sentences of twelve words."""
    return {"content": " ".join(" ".join(random.choices(WORDS, k=12)).capitalize() + "." for _ in range(3))}


def generate_query() -> bytes:
    return encode_json({"query": " ".join(random.choices(WORDS, k=4))})


class Server:
    def __init__(self, binary: str, directory: Path) -> None:
        self.binary = binary
        self.directory = directory
        self.port = find_free_port()
        self.metrics_port = find_free_port()
        self.environment = {
            k: v for k, v in os.environ.items() if not k.startswith("CORDON_") or k in INHERITED_VARIABLES
        }
        # The limit counts reserved memory, so the allocator must not reserve a gigabyte at a time.
        self.environment |= {"XDG_CONFIG_HOME": str(directory / "config"), "MIMALLOC_ARENA_RESERVE": "32MiB"}
        self.environment |= {"CORDON_DATA": str(directory / "data")}
        self.create_tenant("first")
        addresses = ["--listen", f"127.0.0.1:{self.port}", "--metrics-listen", f"127.0.0.1:{self.metrics_port}"]
        command = ["prlimit", f"--data={MEMORY_LIMIT_BYTES}", binary, "serve", *addresses]
        self.process = subprocess.Popen(command, env=self.environment, stderr=subprocess.PIPE)
        assert self.process.stderr and any(b"listening" in line for line in self.process.stderr), (
            "the server exited before listening"
        )
        threading.Thread(target=self.process.stderr.read, daemon=True).start()

    def create_tenant(self, name: str) -> "Client":
        command = [self.binary, "operator", "add-user", name, "tester", "--role", "admin"]
        return Client(self.port, subprocess.run(command, env=self.environment, check=True, capture_output=True).stdout)

    def get_memory_megabytes(self, field: str) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(field + ":")[1].split()[0]) // 1024

    def get_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def get_stage_metrics(self) -> Counter[tuple[str, str]]:
        connection = http.client.HTTPConnection("127.0.0.1", self.metrics_port)
        connection.request("GET", "/metrics")
        samples = re.findall(r'cordon_stage_(\w+)\{stage="(\w+)"\} (\S+)', connection.getresponse().read().decode())
        return Counter({(stage, name): round(float(value) * 1e6) for name, stage, value in samples})


class Client:
    def __init__(self, port: int, token: bytes) -> None:
        self.port = port
        self.token = token.decode().strip()
        self.thread_state = threading.local()

    def call_api(self, method: str, path: str, body: bytes | None = None, wait: bool = True) -> tuple[int, bytes]:
        if time.monotonic() - getattr(self.thread_state, "last_used_at", 0) > 10:
            self.thread_state.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        headers = {"Authorization": f"Bearer {self.token}"} | ({} if wait else {"Prefer": "respond-async"})
        self.thread_state.connection.request(method, "/v1" + path, body, headers)
        response = self.thread_state.connection.getresponse()
        assert response.status not in (429, 503) or response.getheader("Retry-After")
        text = response.read()
        self.thread_state.last_used_at = time.monotonic()
        return response.status, text

    def search(self, body: bytes) -> int:
        return self.call_api("POST", "/search", body)[0]

    def import_memories(self, count: int) -> int:
        batch = encode_json({"memories": [generate_memory() for _ in range(count)]})
        return self.call_api("POST", "/memories/batch", batch, wait=False)[0]

    def wait_for_backlog(self) -> None:
        while json.loads(self.call_api("GET", "/backlog")[1])["pending"]:
            time.sleep(0.2)

    def measure_latency_summary(self) -> str:
        latencies: dict[str, list[float]] = {"/memories": [], "/search": []}
        for _ in range(20):
            for path, body in (("/memories", encode_json(generate_memory())), ("/search", generate_query())):
                start_time = time.monotonic()
                status = self.call_api("POST", path, body)[0]
                assert status in (200, 201), f"{path} returned status {status}"
                latencies[path].append((time.monotonic() - start_time) * 1000)
        return ", ".join(
            f"{path} {statistics.median(ms):.0f} ms (worst {max(ms):.0f})" for path, ms in latencies.items()
        )


@contextmanager
def generate_load(
    thread_count: int, max_requests_per_thread: int, send_request: Callable[[], int]
) -> Iterator[Counter[int]]:
    """Repeats `send_request` on `thread_count` threads until the block exits, and counts the HTTP statuses."""
    statuses: Counter[int] = Counter()
    stop_event = threading.Event()

    def send_requests() -> None:
        for _ in range(max_requests_per_thread):
            statuses[status := send_request()] += 1
            if stop_event.wait(1 if status in (429, 503) else 0):
                return

    with ThreadPoolExecutor(thread_count) as pool:
        futures = [pool.submit(send_requests) for _ in range(thread_count)]
        try:
            yield statuses
        finally:
            stop_event.set()
    for future in futures:
        future.result()


def benchmark_stages(server: Server) -> None:
    for count in (500, 5000):
        client = server.create_tenant(f"stages-{count}")
        initial_metrics = server.get_stage_metrics()
        cpu_seconds = server.get_cpu_seconds()
        for _ in range(count // 500):
            assert client.import_memories(500) == 202
        client.wait_for_backlog()
        client.search(generate_query())
        metric_deltas = server.get_stage_metrics() - initial_metrics
        cpu_seconds = server.get_cpu_seconds() - cpu_seconds
        microseconds_per_memory = {
            stage: metric_deltas[stage, "seconds_sum"] // count for stage in ("intake", "classify", "index")
        }
        cpu_ms_per_memory = cpu_seconds / count * 1000
        print(f"{count} memories: microseconds each {microseconds_per_memory}; CPU {cpu_ms_per_memory:.2f} ms each")
        cpu_seconds = server.get_cpu_seconds()
        assert all(client.search(generate_query()) == 200 for _ in range(300))
        print(f"  a search: CPU {(server.get_cpu_seconds() - cpu_seconds) / 300 * 1000:.2f} ms")
    backup = server.directory / "store.backup"
    start_time = time.monotonic()
    subprocess.run([server.binary, "backup", backup], env=server.environment, check=True, capture_output=True)
    print(f"backup: {backup.stat().st_size // 5500} bytes per memory, {time.monotonic() - start_time:.2f} s")
    for path in (server.directory / "data").iterdir():
        files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
        print(f"  {path.name}: {sum(file.stat().st_size for file in files) // 5500} bytes per memory")


def benchmark_limits(server: Server) -> None:
    client = server.create_tenant("limits")
    for name, path, body in (
        ("content", "/memories", encode_json({"content": "a " * (5 << 20)})),
        ("summary", "/memories", encode_json({"summary": "a" * (160 << 10)})),
        ("title", "/memories", encode_json({"title": "a" * (10 << 10)})),
        ("tag", "/memories", encode_json({"tags": ["a" * 2560]})),
        ("640 tags", "/memories", encode_json({"tags": ["a"] * 640})),
        ("query", "/search", encode_json({"query": "a " * (40 << 10)})),
        ("10,000 memories", "/memories/batch", encode_json({"memories": [{"title": "a"}] * 10_000})),
        ("4 million empty memories", "/memories/batch", encode_json({"memories": [{}] * 4_000_000})),
        ("4 million empty tags", "/memories", encode_json({"tags": [""] * 4_000_000})),
        ("request of 160 MiB", "/memories", b" " * (160 << 20)),
    ):
        cpu_seconds = server.get_cpu_seconds()
        status = client.call_api("POST", path, body)[0]
        print(f"{name}: {status}, CPU {(server.get_cpu_seconds() - cpu_seconds) * 1000:.0f} ms")


def benchmark_fairness(server: Server) -> None:
    reader, large_importer = server.create_tenant("reader"), server.create_tenant("large-importer")
    large_memories = [{"content": " ".join(generate_memory()["content"] for _ in range(300))} for _ in range(16)]
    batch = encode_json({"memories": large_memories})
    status, _ = large_importer.call_api("POST", "/memories/batch", batch, wait=False)
    assert status == 202
    print(f"during an import of 16 memories of 60 KB: {reader.measure_latency_summary()}")
    large_importer.wait_for_backlog()
    importer, other_client = server.create_tenant("importer"), server.create_tenant("other")
    print(f"alone: {other_client.measure_latency_summary()}")
    with generate_load(16, 4, lambda: importer.import_memories(1000)) as statuses:
        time.sleep(0.5)
        print(f"during an import: {other_client.measure_latency_summary()}")
    print(f"  the import's batches of 1,000: {dict(statuses)}")


def benchmark_overload(server: Server) -> None:
    overloading_client, other_client = server.create_tenant("overloading"), server.create_tenant("other")
    large_body = b'{"query": "shelf"' + b" " * (15 << 20) + b"}"
    for name, thread_count, body in (
        ("800 searchers", 800, generate_query()),
        ("64 senders of 15 MiB", 64, large_body),
    ):
        with generate_load(thread_count, 100, partial(overloading_client.search, body)) as statuses:
            time.sleep(3)
            print(f"with {name}: {other_client.measure_latency_summary()}")
        print(f"  load statuses: {dict(statuses)}; next request: {overloading_client.search(body)}")


def benchmark_soak(server: Server) -> None:
    client = server.create_tenant("soak")

    def run_memory_lifecycle() -> int:
        memory = json.loads(client.call_api("POST", "/memories", encode_json(generate_memory()))[1])["id"]
        assert all(client.search(generate_query()) == 200 for _ in range(3))
        return client.call_api("DELETE", f"/memories/{memory}")[0]

    with generate_load(4, 1_000_000, run_memory_lifecycle) as statuses:
        for _ in range(6):
            time.sleep(int(os.environ.get("SOAK_SECONDS", "60")) / 6)
            print(f"{statuses[200]} written, searched and erased: {server.get_memory_megabytes('VmRSS')} MB resident")


SCENARIOS = {
    "stages": benchmark_stages,
    "limits": benchmark_limits,
    "fairness": benchmark_fairness,
    "overload": benchmark_overload,
    "soak": benchmark_soak,
}


def main() -> None:
    random.seed(1)
    for name in sys.argv[2:] or SCENARIOS:
        with tempfile.TemporaryDirectory() as directory:
            server = Server(os.path.abspath(sys.argv[1]), Path(directory))
            try:
                print(f"== {name}, from {server.get_memory_megabytes('VmRSS')} MB resident")
                SCENARIOS[name](server)
                print(f"peak {server.get_memory_megabytes('VmHWM')} MB resident")
            finally:
                server.process.kill()
                server.process.wait()


if __name__ == "__main__":
    main()
