"""Measures the cost of individual features, each relative to the simplest equivalent operation."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cordon import BINARY, Client, Json, Server, run_server
from dataset import Dataset
from timing import (
    compute_percentile,
    measure_interleaved_medians_ms,
    measure_latencies_ms,
    print_ratio_row,
)


def call_tool(client: Client, name: str, **arguments: Json) -> Json:
    version = "2026-07-28"
    meta = {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments, "_meta": meta},
    }
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": version,
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    result = json.loads(client.send_request("POST", "/mcp", message, headers))["result"]
    assert not result.get("isError"), result
    return result["structuredContent"]


def benchmark_interfaces(dataset: Dataset) -> None:
    with run_server() as server:
        agent = server.add_user("alice").create_agent()
        agent.write_memories(dataset.small_store_memories)
        environment = server.environment | {"CORDON_TOKEN": agent.token}

        def run_hook(query: str) -> None:
            event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "bench", "prompt": query}).encode()
            assert subprocess.run(
                [BINARY, "hook", "recall"], env=environment, input=event, stdout=subprocess.PIPE, check=True
            ).stdout

        server.wait_until_idle()
        http_ms, mcp_ms, hook_ms = measure_interleaved_medians_ms(
            [
                lambda query: agent.post("/search", query=query),
                lambda query: call_tool(agent, "search", query=query),
                run_hook,
            ],
            dataset.small_store_queries * 2,
        )
    print_ratio_row("Search through MCP", "the same through HTTP", http_ms, mcp_ms, "ms", 1.3)
    print_ratio_row("Recall hook, the whole process", "a search through HTTP", http_ms, hook_ms, "ms", 5)


def benchmark_import(dataset: Dataset, memory_count: int = 6000) -> None:
    bodies = dataset.generate_bodies(memory_count)

    def measure_ms_per_memory(core_count: int, use_cli: bool) -> float:
        with run_server(core_count) as server, tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            Path(file.name).write_text("".join(json.dumps(body) + "\n" for body in bodies))
            alice = server.add_user("alice")
            start_time = time.perf_counter()
            if use_cli:
                server.run_command("import", file.name, token=alice.token)
            else:
                alice.write_memories(bodies)
            return (time.perf_counter() - start_time) * 1000 / memory_count

    two_core_ms = measure_ms_per_memory(2, use_cli=True)
    print_ratio_row(
        "Import on two cores, per memory",
        "the same on one core",
        measure_ms_per_memory(1, use_cli=True),
        two_core_ms,
        "ms",
        1 / 1.7,
    )
    print_ratio_row(
        "`cordon import`, per memory",
        "plain batches through HTTP",
        measure_ms_per_memory(2, use_cli=False),
        two_core_ms,
        "ms",
        1.05,
    )


def benchmark_channel_count(dataset: Dataset) -> None:
    """Compares two users of a 10,000-user tenant who each see 2,000 memories, in 1 channel and in 100 channels."""
    with run_server() as server:
        app = server.add_app()
        user_names = [f"user{number}" for number in range(10_000)]
        single_channel_user, multi_channel_user = server.add_user("narrow"), server.add_user("wide")
        bodies = dataset.generate_bodies(2000)
        app.call_api("PUT", "/channels/single", {"members": ["narrow", *user_names]})
        single_channel_user.write_memories([body | {"channel": "single"} for body in bodies])
        for number in range(100):
            app.call_api("PUT", f"/channels/room{number}", {"members": ["wide", *user_names[number::100]]})
        multi_channel_user.write_memories(
            [body | {"channel": f"room{index % 100}"} for index, body in enumerate(bodies)]
        )
        server.wait_until_idle()
        single_channel_ms, multi_channel_ms = measure_interleaved_medians_ms(
            [
                lambda query: single_channel_user.post("/search", query=query),
                lambda query: multi_channel_user.post("/search", query=query),
            ],
            dataset.queries[:400],
        )
    print_ratio_row("Search in 100 channels", "as many memories in one", single_channel_ms, multi_channel_ms, "ms", 3)


def benchmark_deactivation(dataset: Dataset, server: Server, user: str, database: str) -> None:
    """Measures another user's search latency while `user` is deactivated and their memories are erased."""
    other_agent, admin = server.add_user("bystander").create_agent(), server.add_user("admin", "admin")
    other_agent.write_memories(dataset.small_store_memories)
    server.wait_until_idle()

    def run_search(query: str) -> None:
        other_agent.post("/search", query=query)

    idle_latencies = measure_latencies_ms(run_search, dataset.queries * 2)
    erased_counts: list[int] = []
    erasure_timer = threading.Timer(
        0.2, lambda: erased_counts.append(admin.call_api("DELETE", f"/users/{user}")["erased"])
    )
    erasure_timer.start()
    erasure_latencies = measure_latencies_ms(run_search, dataset.queries * 4)
    erasure_timer.join()
    workload = f"Another user's search while {erased_counts[0]:,} memories are erased, {database}"
    print_ratio_row(
        f"{workload}, p99",
        "before the erasure",
        compute_percentile(idle_latencies, 0.99),
        compute_percentile(erasure_latencies, 0.99),
        "ms",
        None,
    )
    print_ratio_row(
        f"{workload}, slowest", "before the erasure", max(idle_latencies), max(erasure_latencies), "ms", None
    )


@contextmanager
def run_stub_provider(server: Server, responses: dict[str, bytes]) -> Iterator[int]:
    """Registers a loopback provider named `files` that serves `responses` by path, and yields its port."""

    class ProviderHandler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Length", str(len(responses[self.path])))
            self.end_headers()
            self.wfile.write(responses[self.path])

        def log_message(self, *_: Json) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), ProviderHandler) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        server.run_command(
            "operator", "add-provider", "bench", "files", "--api", f"http://127.0.0.1:{provider.server_port}"
        )
        try:
            yield provider.server_port
        finally:
            provider.shutdown()


def benchmark_adapter(dataset: Dataset) -> None:
    text = "\n".join(body["content"] for body in dataset.generate_bodies(10_000)).encode("ascii", "ignore")
    responses = {"/small": text[:300], "/large": text[: 1 << 20]}
    with run_server() as server, run_stub_provider(server, responses) as port:
        alice, direct_client = server.add_user("alice"), Client(port, "")
        alice.post("/connections/files", access_token="benchmark-grant")
        for path, size, call_count in (("/small", "300-byte", 200), ("/large", "1 MiB", 1)):
            fetch_ms, classify_ms, adapter_ms = measure_interleaved_medians_ms(
                [
                    lambda path: direct_client.send_request("GET", path),
                    lambda path: alice.post("/classify", content=responses[path].decode()),
                    lambda path: alice.post("/tools/files", path=path),
                ],
                [path] * call_count,
            )
            print_ratio_row(
                f"What the adapter adds to a {size} response",
                "classifying it",
                classify_ms,
                adapter_ms - fetch_ms,
                "ms",
                None,
            )
