"""Runs the Cordon server on loopback with default settings, and provides keep-alive HTTP clients."""

import http.client
import json
import os
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

Json = Any
BINARY = os.environ.get("CORDON_BINARY", "cordon")


def find_free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


class Client:
    def __init__(self, port: int, token: str) -> None:
        self.port = port
        self.token = token
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self.last_used_at = time.monotonic()

    def send_request(self, method: str, path: str, body: Json = None, headers: dict[str, str] | None = None) -> bytes:
        """Raises on a status of 400 or above, so that fast error responses cannot skew a benchmark."""
        if time.monotonic() - self.last_used_at > 5:
            self.connection.close()
        all_headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json", **(headers or {})}
        self.connection.request(method, path, None if body is None else json.dumps(body).encode(), all_headers)
        self.response = self.connection.getresponse()
        data = self.response.read()
        self.last_used_at = time.monotonic()
        if self.response.status >= 400:
            raise RuntimeError(f"{method} {path}: {self.response.status} {data[:200]!r}")
        return data

    def call_api(self, method: str, path: str, body: Json = None, headers: dict[str, str] | None = None) -> Json:
        return json.loads(self.send_request(method, "/v1" + path, body, headers) or "null")

    def post(self, path: str, /, **body: Json) -> Json:
        return self.call_api("POST", path, body)

    def create_agent(self, **binding: Json) -> "Client":
        return Client(self.port, self.post("/tokens", kind="agent", agent="helper", **binding)["token"])

    def write_memories(self, bodies: list[Json]) -> list[str]:
        """Writes `bodies` in batches, and returns their ids once every memory is searchable."""
        ids: list[str] = []
        for start in range(0, len(bodies), 500):
            for memory in self.post("/memories/batch", memories=bodies[start : start + 500])["memories"]:
                while memory["status"] == "pending":
                    time.sleep(0.01)
                    memory = self.call_api("GET", f"/memories/{memory['id']}")
                ids.append(memory["id"])
        return ids


class Server:
    """A server process. It uses SQLite unless `settings` specifies a database and a broker."""

    def __init__(self, directory: Path, cores: set[int], settings: dict[str, str]) -> None:
        self.directory = directory
        self.cores = cores
        self.port = find_free_port()
        inherited_environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("CORDON_") or name == "CORDON_MODEL_DIR"
        }
        self.environment = inherited_environment | {
            "CORDON_DATA": str(directory / "data"),
            "CORDON_LISTEN": f"127.0.0.1:{self.port}",
            "CORDON_URL": f"http://127.0.0.1:{self.port}",
            "XDG_CONFIG_HOME": str(directory / "config"),
        }
        self.environment |= settings

    def start(self) -> None:
        cores = ",".join(map(str, self.cores))
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(
                ["taskset", "--cpu-list", cores, BINARY, "serve"], env=self.environment, stderr=log
            )
        while self.process.poll() is None:
            try:
                Client(self.port, "").send_request("GET", "/readyz")
                return
            except (OSError, RuntimeError):
                time.sleep(0.005)
        raise RuntimeError((self.directory / "log").read_text())

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    def run_command(
        self, *arguments: str, token: str = "", stdin: str = "", allowed_codes: tuple[str, ...] = ()
    ) -> str:
        """Raises if the command fails, unless its error has one of `allowed_codes`."""
        environment = self.environment | ({"CORDON_TOKEN": token} if token else {})
        result = subprocess.run(
            [BINARY, *arguments], env=environment, input=stdin, capture_output=True, text=True, check=False
        )
        if result.returncode and not any(f"{code}:" in result.stderr for code in allowed_codes):
            raise RuntimeError(f"cordon {arguments[0]}: {result.stderr[-300:]}")
        return result.stdout.strip()

    def add_user(self, user: str, *roles: str, tenant: str = "bench") -> Client:
        return Client(
            self.port, self.run_command("operator", "add-user", tenant, user, *(f"--role={role}" for role in roles))
        )

    def add_app(self, name: str = "bot", tenant: str = "bench") -> Client:
        return Client(self.port, self.run_command("operator", "add-app", tenant, name))

    def get_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")  # utime + stime

    def get_resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6

    def get_peak_resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def count_rows(self, from_clause: str) -> int:
        """On PostgreSQL this needs `psql`."""
        query = f"SELECT COUNT(*) FROM {from_clause}"
        if url := self.environment.get("CORDON_DATABASE_URL"):
            return int(subprocess.check_output(["psql", "--no-psqlrc", "--tuples-only", "--command", query, url]))
        with closing(sqlite3.connect(f"file:{self.directory}/data/cordon.db?mode=ro", uri=True)) as database:
            return int(database.execute(query).fetchone()[0])

    def wait_until_idle(self) -> None:
        """Waits until CPU usage is near zero, which indicates that indexing and audit chaining are complete."""
        for _ in range(600):
            initial_cpu_seconds = self.get_cpu_seconds()
            time.sleep(1.1)
            if self.get_cpu_seconds() - initial_cpu_seconds < 0.05:
                return


@contextmanager
def run_server(core_count: int = 0) -> Iterator[Server]:
    """Serves a new store on `core_count` cores, or on all cores if it is 0."""
    with tempfile.TemporaryDirectory() as directory:
        server = Server(Path(directory), set(sorted(os.sched_getaffinity(0))[: core_count or None]), {})
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def run_services() -> Iterator[dict[str, str]]:
    services_script = Path(__file__).resolve().parents[1] / "scripts/services"
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        try:
            exports = subprocess.check_output([services_script, "start", directory], text=True)
            yield dict(
                line.removeprefix("export ").replace("_TEST_", "_").split("=", 1) for line in exports.splitlines()
            )
        finally:
            subprocess.check_call([services_script, "stop", directory])
