"""The rows of the stall benchmark. Each sets up its input, runs its operation under the probes, and returns its figure."""

import string
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cordon import Client, Json
from stall_fixture import Fixture

MEGABYTE = 1_000_000
REPEATED_SENTENCE_COUNT = 100


def time_request(client: Client, method: str, path: str, body: Json = None) -> str:
    """Describes the response, which may be a refusal: its status, its latency and, from 100 KB, its size."""
    start_time = time.monotonic()
    try:
        byte_count = len(client.send_request(method, "/v1" + path, body))
    except RuntimeError:
        byte_count = 0
    size = f", {byte_count / MEGABYTE:.1f} MB" if byte_count >= MEGABYTE // 10 else ""
    return f"{client.response.status} in {(time.monotonic() - start_time) * 1000:,.0f} ms{size}"


def time_backlog(fixture: Fixture) -> str:
    start_time, cpu_seconds = time.monotonic(), fixture.server.get_cpu_seconds()
    fixture.wait_for_backlog()
    seconds = time.monotonic() - start_time
    return f"{seconds:.1f} s on {(fixture.server.get_cpu_seconds() - cpu_seconds) / seconds:.1f} cores"


def list_partitions(fixture: Fixture) -> set[Path]:
    return set(fixture.server.directory.glob("data/index/partitions/*"))


def run_long_writes(fixture: Fixture) -> str:
    """Two writes of 500 KB"""
    bodies = [{"content": fixture.generate_prose(fixture.scale_count(500_000))} for _ in range(2)]
    with fixture.measure():
        for body in bodies:
            fixture.post_async("/memories", body)
        return f"classified in {time_backlog(fixture)}"


def run_new_term(fixture: Fixture) -> str:
    """A new term that occurs in one memory of 1 MB"""
    content = "The zeppelin is moored. " + fixture.generate_prose(fixture.scale_count(MEGABYTE))
    [memory_id] = fixture.store_memories([{"content": content, "audience": "workspace"}])
    with fixture.measure():
        fixture.user.call_api("PUT", "/policy", {"terms": ["zeppelin"]})
        search = time_request(fixture.colleague, "POST", "/search", {"query": "roadmap moored"})
        get = time_request(fixture.colleague, "GET", f"/memories/{memory_id}")
        return f"search {search}; get {get}; reprojected after {time_backlog(fixture)}"


def run_access_requests(fixture: Fixture) -> str:
    """100 access requests on 1 MiB of addresses"""
    addresses = "".join(f"u{index}@ex{index % 97}.com\n" for index in range(70_000))
    [memory_id] = fixture.store_memories([{"content": addresses[: fixture.scale_count(1 << 20)]}])
    agent, body = fixture.user.create_agent(), {"memory_id": memory_id, "reason": "mailing"}
    with fixture.measure():
        statuses = Counter(time_request(agent, "POST", "/access-requests", body)[:3] for _ in range(100))
        return f"statuses {dict(statuses)}; page {time_request(fixture.user, 'GET', '/access-requests')}"


def run_wide_searches(fixture: Fixture) -> str:
    """Eight searches with `limit` 100 over 100 memories of 1 MB"""
    body = {"content": fixture.generate_prose(MEGABYTE, REPEATED_SENTENCE_COUNT)}
    fixture.store_memories([body] * fixture.scale_count(100))
    clients = [Client(fixture.server.port, fixture.user.token) for _ in range(8)]
    with fixture.measure(), ThreadPoolExecutor(len(clients)) as pool:
        start_time = time.monotonic()
        pages = list(pool.map(lambda client: client.post("/search", query="roadmap", limit=100), clients))
        return f"{len(pages[0]['results'])} results each, all in {time.monotonic() - start_time:.1f} s"


def run_derived_batch(fixture: Fixture) -> str:
    """A batch of 1,000, each derived from ten notes of 100 KB"""
    source_ids = fixture.store_memories([{"content": fixture.generate_prose(100_000, REPEATED_SENTENCE_COUNT)}] * 10)
    bodies = [body | {"derived_from": source_ids} for body in fixture.generate_bodies(fixture.scale_count(1000))]
    with fixture.measure():
        start_time = time.monotonic()
        fixture.post_async("/memories/batch", {"memories": bodies})
        return f"stored in {time.monotonic() - start_time:.2f} s; classified in {time_backlog(fixture)}"


def run_corrections(fixture: Fixture) -> str:
    """Deleting a memory with 3,000 corrections"""
    [memory_id] = fixture.store_memories(fixture.generate_bodies(1))
    for body in fixture.generate_bodies(fixture.scale_count(3000)):
        memory_id = fixture.post_async("/memories", body | {"replaces": memory_id})["id"]
    fixture.wait_for_backlog()
    with fixture.measure():
        return time_request(fixture.user, "DELETE", f"/memories/{memory_id}")


def run_large_policy(fixture: Fixture) -> str:
    """A policy of 10,000 patterns, of 15,000 long terms, and of 100 patterns"""

    def generate_words(count: int, length: int) -> list[str]:
        return ["".join(fixture.generator.choices(string.ascii_lowercase, k=length)) for _ in range(count)]

    policies = [
        {"patterns": [word + r"-\d{4}" for word in generate_words(fixture.scale_count(10_000), 4)], "terms": []},
        {"patterns": [], "terms": generate_words(fixture.scale_count(15_000), 250)},
        {"patterns": [word + r"-\w{8}" for word in generate_words(100, 4)], "terms": []},
    ]
    with fixture.measure():
        return "; ".join(time_request(fixture.user, "PUT", "/policy", policy) for policy in policies)


def run_conversations(fixture: Fixture) -> str:
    """2,000 conversations that expire"""
    fixture.server.wait_until_idle()
    initial_cpu_ms = fixture.measure_list_cpu_ms()
    initial_partitions = list_partitions(fixture)
    with fixture.measure():
        for index, body in enumerate(fixture.generate_bodies(fixture.scale_count(2000))):
            agent = fixture.user.create_agent(conversation=f"chat{index}")
            fixture.post_async("/memories", body | {"audience": "conversation", "ttl_seconds": 2}, agent)
            agent.connection.close()
        time.sleep(5)
    partition_count = len(list_partitions(fixture) - initial_partitions)
    cpu_ms = fixture.measure_list_cpu_ms()
    return f"an empty list costs {initial_cpu_ms:.1f}, then {cpu_ms:.1f} CPU-ms; {partition_count} partitions remain"


def run_channels(fixture: Fixture) -> str:
    """A user in 2,000 channels"""
    bodies = []
    for index, body in enumerate(fixture.generate_bodies(fixture.scale_count(2000))):
        fixture.user.call_api("PUT", f"/channels/room{index}", {"members": ["alice"]})
        bodies.append(body | {"audience": "channel", "channel": f"room{index}"})
    fixture.store_memories(bodies)
    cpu_ms = fixture.measure_list_cpu_ms()
    with fixture.measure():
        fixture.measure_list_cpu_ms()
    return f"a list costs {cpu_ms:.1f} CPU-ms"


def run_large_channel(fixture: Fixture) -> str:
    """Emptying a channel of 100,000 members"""
    app = fixture.server.add_app(tenant=fixture.tenant)
    members = [f"user{index}" for index in range(fixture.scale_count(100_000))]
    app.call_api("PUT", "/channels/everyone", {"members": members})
    with fixture.measure():
        return time_request(app, "PUT", "/channels/everyone", {"members": []})


def run_damaged_segment(fixture: Fixture) -> str:
    """One damaged segment"""

    def write_segments(client: Client) -> list[Path]:
        """Returns the segment files of the client's private audience. Stopping the server flushes them."""
        fixture.server.restart()
        initial_partitions = list_partitions(fixture)
        client.connection.close()
        client.write_memories(fixture.generate_bodies(fixture.scale_count(1000)))
        client.post("/search", query="warm")
        fixture.server.restart()
        partitions = list_partitions(fixture) - initial_partitions
        return [path for partition in partitions for path in partition.iterdir() if path.name != "manifest"]

    other_segments = write_segments(fixture.server.add_user("yan", tenant=f"{fixture.tenant}-other"))
    segment = write_segments(fixture.user)[0]
    fixture.server.stop()
    segment.write_bytes(bytes(segment.stat().st_size))
    fixture.server.start()
    fixture.user.connection.close()
    with fixture.measure():
        search = time_request(fixture.user, "POST", "/search", {"query": "roadmap"})
    discarded_count = sum(not path.exists() for path in other_segments)
    return f"search {search}; {discarded_count} of another tenant's {len(other_segments)} segments discarded"


def run_write_and_delete(fixture: Fixture) -> str:
    """Writing and deleting 1,000 times"""
    with fixture.measure():
        for body in fixture.generate_bodies(fixture.scale_count(1000)):
            fixture.user.call_api("DELETE", f"/memories/{fixture.user.post('/memories', **body)['id']}")
    audience_ids = f"SELECT id FROM audiences WHERE tenant = '{fixture.tenant}' AND owner = 'alice'"
    return f"{fixture.server.count_rows(f'changes WHERE audience_id IN ({audience_ids})')} rows in `changes`"


def run_import(fixture: Fixture) -> str:
    """An import of 10,000 in batches of 500"""
    bodies = fixture.generate_bodies(fixture.scale_count(10_000))
    with fixture.measure():
        for start in range(0, len(bodies), 500):
            fixture.post_async("/memories/batch", {"memories": bodies[start : start + 500]})
        return f"classified after {time_backlog(fixture)}"


def run_write_flood(fixture: Fixture) -> str:
    """2,000 single writes from 16 connections"""
    bodies = fixture.generate_bodies(fixture.scale_count(2000 // 16))
    clients = [Client(fixture.server.port, fixture.user.token) for _ in range(16)]
    with fixture.measure(), ThreadPoolExecutor(len(clients)) as pool:
        start_time = time.monotonic()
        list(pool.map(lambda client: [fixture.post_async("/memories", body, client) for body in bodies], clients))
        fixture.wait_for_backlog()
        return f"classified in {time.monotonic() - start_time:.1f} s"


ROWS: dict[str, Callable[[Fixture], str]] = {
    "long-writes": run_long_writes,
    "new-term": run_new_term,
    "access-requests": run_access_requests,
    "wide-searches": run_wide_searches,
    "derived-batch": run_derived_batch,
    "corrections": run_corrections,
    "large-policy": run_large_policy,
    "conversations": run_conversations,
    "channels": run_channels,
    "large-channel": run_large_channel,
    "damaged-segment": run_damaged_segment,
    "write-and-delete": run_write_and_delete,
    "import": run_import,
    "write-flood": run_write_flood,
}
