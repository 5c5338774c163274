"""Times every route, MCP tool, command and console page on one store, and the server under concurrent load."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from urllib.parse import urlsplit

from cordon import Client, Json, Server
from dataset import Dataset
from features import call_tool, run_stub_provider
from timing import compute_percentile, measure_latencies_ms

REQUEST_REPETITIONS = 21
COMMAND_REPETITIONS = 7
TEXT_WITH_CONTACT = "The courier is at dana@example.org until noon."
CONSOLE_PAGES = [
    "",
    "/requests",
    "/requests/{}",
    "/publications",
    "/memories",
    "/memories/{}",
    "/memories/{}/erasure",
    "/see-as",
    "/connections",
    "/tokens",
    "/entries",
    "/audit",
    "/admin",
    "/admin/users",
    "/admin/channels",
    "/admin/apps",
    "/admin/policy",
]


class LatencySuite:
    """`owner` owns the store's memories. Each case creates the resources that it consumes before timing starts."""

    def __init__(self, server: Server, dataset: Dataset, owner: str) -> None:
        self.server = server
        self.dataset = dataset
        self.owner = owner
        self.person_client = server.add_user(owner, "admin", "reviewer", "investigator")
        self.reviewer_client = server.add_user("rita", "reviewer")
        self.app_client = server.add_app()
        self.agent_client = self.person_client.create_agent()
        self.queries = itertools.cycle(dataset.queries)
        self.turns = itertools.cycle(dataset.turns)
        self.names = (f"name{index}" for index in itertools.count())
        self.medians_ms: dict[str, float] = {}

    def time_operation(
        self,
        name: str,
        operation: Callable[[Json], object],
        setup: Callable[[], Json] = str,
        repetitions: int = REQUEST_REPETITIONS,
    ) -> None:
        self.medians_ms[name] = median(measure_latencies_ms(operation, [setup() for _ in range(repetitions)]))

    def time_route(
        self,
        client: Client,
        route: str,
        setup: Callable[[], Json] = str,
        build_body: Callable[[Json], Json] | None = None,
        repetitions: int = REQUEST_REPETITIONS,
    ) -> None:
        """Each result of `setup` replaces `{}` in `route` and is passed to `build_body`."""
        method, path = route.split()
        self.time_operation(
            route,
            lambda setup_result: client.call_api(
                method, path.replace("{}", str(setup_result)), build_body and build_body(setup_result)
            ),
            setup,
            repetitions,
        )

    def create_memory(self, **fields: Json) -> str:
        return str(self.person_client.post("/memories", content=TEXT_WITH_CONTACT, **fields)["id"])

    def create_request(self) -> Json:
        return self.agent_client.post("/access-requests", memory_id=self.workspace_memory_id, reason="for the courier")

    def create_pending_request(self) -> str:
        return str(self.create_request()["id"])

    def create_approved_handle(self) -> str:
        request = self.create_request()
        self.reviewer_client.post(f"/access-requests/{request['id']}/decision", decision="approve")
        return str(request["handle"])

    def create_publication(self) -> str:
        return str(
            self.person_client.post("/publications", memory_id=self.workspace_memory_id, reason="for the site")["id"]
        )

    def create_token(self, **binding: Json) -> str:
        return str(self.person_client.post("/tokens", kind="agent", agent="spare", **binding)["id"])

    def create_channel(self) -> str:
        return str(self.app_client.call_api("PUT", f"/channels/{next(self.names)}", {"members": [self.owner]})["name"])

    def create_user(self) -> str:
        name = next(self.names)
        self.app_client.create_agent(user=name)
        return name

    def run(self) -> dict[str, float]:
        self.workspace_memory_id = self.create_memory(audience="workspace")
        self.channel_name = self.create_channel()
        with run_stub_provider(self.server, {"/page": TEXT_WITH_CONTACT.encode()}):
            self.time_memory_routes()
            self.time_approval_routes()
            self.time_directory_routes()
            self.time_provider_routes()
            self.time_mcp_tools()
            self.time_commands()
            self.time_console_pages()
        return self.medians_ms

    def time_memory_routes(self) -> None:
        person, agent = self.person_client, self.agent_client
        self.time_route(agent, "POST /search", self.queries.__next__, lambda query: {"query": query})
        self.time_route(agent, "POST /context", self.queries.__next__, lambda query: {"query": query})
        self.time_route(
            agent, "POST /replies/check", self.turns.__next__, lambda text: {"channel": self.channel_name, "text": text}
        )
        self.time_route(agent, "POST /classify", self.turns.__next__, lambda text: {"content": text})
        self.time_route(agent, "POST /memories", self.turns.__next__, lambda text: {"content": text})
        self.time_route(
            agent,
            "POST /memories/batch",
            str,
            lambda _: {"memories": [{"content": next(self.turns)} for _ in range(20)]},
            5,
        )
        for path in (
            "/memories",
            "/memories?masked=true",
            "/memories?tag=rare",
            "/memories?project=rare",
            "/originals",
            "/entries",
        ):
            self.time_route(person, f"GET {path}")
        for part in ("", "/original", "/history", "/erasure"):
            self.time_route(person, f"GET /memories/{{}}{part}", lambda: self.workspace_memory_id)
        self.time_route(person, "POST /memories/{}/copies", self.create_memory, lambda _: {"audience": "workspace"})
        self.time_route(person, "DELETE /memories/{}/findings/1", self.create_memory)
        self.time_route(person, "DELETE /memories/{}", self.create_memory)
        self.time_route(person.create_agent(conversation="chat"), "DELETE /conversations/chat")

    def time_approval_routes(self) -> None:
        person, agent, reviewer = self.person_client, self.agent_client, self.reviewer_client
        approval_body = {"decision": "approve", "reason": "checked"}
        self.time_route(
            agent,
            "POST /access-requests",
            str,
            lambda _: {"memory_id": self.workspace_memory_id, "reason": "for the courier"},
        )
        self.time_route(
            reviewer, "POST /access-requests/{}/decision", self.create_pending_request, lambda _: approval_body
        )
        self.time_route(agent, "POST /protected-reads", self.create_approved_handle, lambda handle: {"handle": handle})
        self.time_route(agent, "DELETE /access-requests/{}", self.create_pending_request)
        self.time_route(reviewer, "GET /access-requests/{}", self.create_pending_request)
        self.time_route(reviewer, "GET /access-requests?status=pending")
        self.time_route(
            person,
            "POST /publications",
            str,
            lambda _: {"memory_id": self.workspace_memory_id, "reason": "for the site"},
        )
        self.time_route(person, "DELETE /publications/{}", self.create_publication)
        self.time_route(reviewer, "POST /publications/{}/decision", self.create_publication, lambda _: approval_body)
        self.time_route(reviewer, "GET /publications")
        self.time_route(self.app_client, "GET /published")
        for path in (
            "",
            "?order=newest",
            "?action=access.read",
            "?user=rita",
            "?refused=true",
            f"?after={time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())}",
        ):
            self.time_operation(
                f"GET /audit{path.split('=2')[0]}", lambda path: person.call_api("GET", f"/audit{path}"), path.__str__
            )
        self.time_route(person, "GET /audit?memory_id={}", lambda: self.workspace_memory_id)
        self.time_route(person, "GET /audit/verification", repetitions=1)

    def time_directory_routes(self) -> None:
        person, app = self.person_client, self.app_client
        for path in ("/me", "/tokens", "/users", "/apps", "/channels", "/policy", "/me/policy", "/backlog"):
            self.time_route(person, f"GET {path}")
        self.time_route(app, "POST /tokens", str, lambda _: {"kind": "agent", "agent": "helper", "user": self.owner})
        self.time_route(person, "POST /tokens/{}/rotation", self.create_token)
        self.time_route(person, "DELETE /tokens/{}", self.create_token)
        self.time_route(person, "POST /sign-in-links", str, lambda _: {})
        self.time_route(app, "PUT /channels/{}", self.names.__next__, lambda _: {"members": [self.owner, "rita"]})
        self.time_route(app, "GET /channels/{}", lambda: self.channel_name)
        self.time_route(app, "PUT /channels/{}/members/rita", self.create_channel)
        self.time_route(app, "DELETE /channels/{}/members/rita", lambda: self.channel_name)
        self.time_route(app, "DELETE /channels/{}", self.create_channel)
        self.time_route(person, "DELETE /users/{}/roles/admin", self.create_user)
        self.time_route(app, "DELETE /users/{}", self.create_user)
        self.time_route(
            person,
            "DELETE /apps/{}",
            lambda: self.server.add_app(name := next(self.names)) and name,
            repetitions=COMMAND_REPETITIONS,
        )
        self.time_route(person, "PUT /policy", str, lambda _: {"max_grant_reads": 3})
        self.time_route(self.reviewer_client, "PUT /me/policy", str, lambda _: {"show_in_private": ["contact"]})

    def time_provider_routes(self) -> None:
        def connect_provider() -> Json:
            return self.person_client.post("/connections/files", access_token="benchmark-grant")

        self.time_route(self.person_client, "DELETE /connections/files", connect_provider, repetitions=1)
        self.time_operation("POST /connections/files", lambda _: connect_provider())
        self.time_route(self.person_client, "GET /connections")
        self.time_route(self.agent_client, "POST /tools/files", str, lambda _: {"path": "page"})
        self.time_route(
            self.agent_client,
            "GET /memories/{}/source",
            lambda: self.create_memory(source={"provider": "files", "path": "page"}),
        )

    def time_mcp_tools(self) -> None:
        def time_tool(name: str, argument: str, setup: Callable[[], Json], **other_arguments: Json) -> None:
            self.time_operation(
                f"MCP {name}",
                lambda setup_result: call_tool(self.agent_client, name, **{argument: setup_result}, **other_arguments),
                setup,
            )

        time_tool("search", "query", self.queries.__next__)
        time_tool("recall", "query", self.queries.__next__)
        time_tool("remember", "content", self.turns.__next__)
        time_tool("get_memory", "id", lambda: self.workspace_memory_id)
        time_tool("forget", "id", self.create_memory)
        time_tool("request_access", "memory_id", lambda: self.workspace_memory_id, reason="for the courier")
        time_tool("read_protected", "handle", self.create_approved_handle)
        time_tool("call_provider", "path", lambda: "page", provider="files")

    def time_commands(self) -> None:
        def time_command(
            command_line: str,
            setup: Callable[[], Json] = str,
            token: str = self.person_client.token,
            repetitions: int = COMMAND_REPETITIONS,
        ) -> None:
            def run_command(setup_result: str) -> None:
                self.server.run_command(
                    *(setup_result if word == "{}" else word for word in command_line.split()),
                    token=token,
                    stdin=setup_result,
                    # `check-reply` exits with its verdict, which takes the same work as allowing the reply.
                    allowed_codes=("protected_text", "room_forbids") if "check-reply" in command_line else (),
                )

            self.time_operation(f"cordon {command_line.replace(' {}', '')}", run_command, setup, repetitions)

        for command_line in ("search {}", "recall {}", "check-reply {}"):
            time_command(command_line, self.queries.__next__)
        for command_line in ("remember {}", "redact --text", "redact --text --rules-only"):
            time_command(command_line, self.turns.__next__)
        for command_line in (
            "get {}",
            "original {}",
            "history {}",
            "file {} --audience workspace",
            "dismiss {} 1",
            "forget {}",
        ):
            time_command(command_line, self.create_memory)
        time_command("request {} --reason courier", lambda: self.workspace_memory_id)
        time_command("read", self.create_approved_handle, self.agent_client.token)
        for command_line in ("approve {}", "deny {}", "revoke {}"):
            time_command(command_line, self.create_pending_request)
        for command_line in (
            "list",
            "requests",
            "publications",
            "feed",
            "connections",
            "call files page",
            "audit --limit 100",
            "tokens",
            "channels",
        ):
            time_command(command_line)
        for command_line in (
            "users",
            "apps",
            "entries --limit 100",
            "policy",
            "whoami",
            "console --print",
            "doctor",
            "completions bash",
            "operator add-user bench uma",
        ):
            time_command(command_line)
        time_command("export", repetitions=1)
        time_command("backup {}", lambda: str(self.server.directory / f"{next(self.names)}.backup"), repetitions=1)

    def time_console_pages(self) -> None:
        browser = Client(self.server.port, "")
        browser.send_request(
            "GET", urlsplit(self.server.run_command("console", "--print", token=self.person_client.token)).path
        )
        cookie = {"Cookie": browser.response.headers["Set-Cookie"].split(";")[0]}
        memory, request = f"/memories/{self.workspace_memory_id}", f"/requests/{self.create_pending_request()}"
        for page in CONSOLE_PAGES:
            path = page.replace("/memories/{}", memory).replace("/requests/{}", request)
            self.time_operation(
                f"/console{page}",
                lambda path: browser.send_request("GET", f"/console{path}", None, cookie),
                path.__str__,
            )
            assert browser.response.status == 200, page


def measure_concurrent_load(server: Server, dataset: Dataset, owner: str, client_count: int = 8) -> dict[str, float]:
    """Each client sends nine searches for every write, in a closed loop."""
    agents = [server.add_user(owner).create_agent() for _ in range(client_count)]

    def run_client(index: int) -> tuple[list[float], list[float]]:
        agent = agents[index]
        search_latencies, write_latencies = [], []
        for start in range(index * 90, index * 90 + 180, 9):
            queries = (dataset.queries * 2)[start : start + 9]
            search_latencies += measure_latencies_ms(lambda query: agent.post("/search", query=query), queries)
            write_latencies += measure_latencies_ms(
                lambda text: agent.post("/memories", content=text), [dataset.turns[start]]
            )
        return search_latencies, write_latencies

    start_time = time.perf_counter()
    with ThreadPoolExecutor(client_count) as pool:
        search_latencies, write_latencies = (
            list(itertools.chain(*latencies))
            for latencies in zip(*pool.map(run_client, range(client_count)), strict=True)
        )
    results = {
        f"{client_count} clients: requests per second": (len(search_latencies) + len(write_latencies))
        / (time.perf_counter() - start_time)
    }
    for name, latencies in (("search", search_latencies), ("write", write_latencies)):
        results |= {
            f"{client_count} clients: {name}, p{percent}": compute_percentile(latencies, percent / 100)
            for percent in (50, 99)
        }
    results["Resident memory, MB"] = server.get_resident_megabytes()

    server.stop()
    results["Start, until ready"] = measure_latencies_ms(lambda _: server.start(), [None])[0]
    searcher = Client(server.port, agents[0].token)
    results["First search after a start"] = measure_latencies_ms(
        lambda query: searcher.post("/search", query=query), dataset.queries[:1]
    )[0]
    results["Resident memory after that, MB"] = server.get_resident_megabytes()
    return results


def add_audit_records(server: Server, record_count: int) -> None:
    """Resends one idempotent batch, which stores nothing but adds an audit record per memory."""
    client = server.add_user("padder")
    batch = [{"content": "Padding.", "idempotency_key": str(index)} for index in range(500)]
    for _ in range(record_count // len(batch)):
        client.post("/memories/batch", memories=batch)
