"""Measures agents-mock beside other mocks, bare axum and nginx, on loopback, in one run. See docs/performance.md."""

import argparse
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target/bench"
BINARY = ROOT / "target/release/agents-mock"
PEERS = ["@copilotkit/aimock@1.44", "@stdy/cli@0.22", "wiremock@3.13"]
ROUNDS = 5
LOAD_SECONDS = 5
ATTEMPTS = 4
TOLERATED_STEAL = 0.03
HEADERS = {
    "content-type": "application/json",
    "x-api-key": "benchmark",
    "anthropic-version": "2023-06-01",
    "anthropic-beta": "managed-agents-2026-04-01",
}
AGENT = {"name": "Bench", "model": "claude-opus-5-5", "tools": [{"type": "agent_toolset_20260401"}]}
MESSAGE = {"model": "claude-opus-5-5", "max_tokens": 16, "messages": [{"role": "user", "content": "hello"}]}
SEND = {"events": [{"type": "user.message", "content": [{"type": "text", "text": "hello"}]}]}
UPDATE = {"title": "Bench"}
EVENTS_ROUTE = "/v1/sessions/{session_id}/events"
ANY_SESSION = "sesn_011CZkZAtmR3yMPDzynEDxu7"


@dataclass
class Subject:
    name: str
    command: Callable[[int], str]
    path: str = EVENTS_ROUTE
    body: str = json.dumps(SEND)
    has_sessions: bool = False
    samples: dict[str, list[float]] = field(default_factory=dict)

    def __getitem__(self, measure: str) -> float:
        return median(self.samples[measure])


def request(port: int, method: str, path: str, body: str | None = None) -> bytes:
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, body, HEADERS)
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"{path} gave {response.status}: {response.read()!r}")
        return response.read()
    finally:
        connection.close()


def create_session(port: int) -> str:
    def create(path: str, body: object) -> str:
        return str(json.loads(request(port, "POST", path, json.dumps(body)))["id"])

    environment = create("/v1/environments", {"name": "Bench"})
    return create("/v1/sessions", {"agent": create("/v1/agents", AGENT), "environment_id": environment})


@contextmanager
def running(subject: Subject) -> Iterator[tuple[int, str, int, float]]:
    """Gives the port, the path to load, the process group, and the seconds from spawn to the first 200 there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = subject.command(port).split()
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=WORK, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        while True:
            try:
                session = create_session(port) if subject.has_sessions else ANY_SESSION
                path = subject.path.format(session_id=session)
                request(port, "POST", path, subject.body)
                break
            except ConnectionError:
                if time.perf_counter() - start > 30:
                    raise
                time.sleep(0.0005)
        yield port, path, process.pid, time.perf_counter() - start
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def resident_mib(group: int) -> float:
    listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True)
    return sum(int(rss) for pgid, rss in map(str.split, listing.splitlines()) if int(pgid) == group) / 1024


def load(subject: Subject, port: int, path: str, seconds: int) -> tuple[float, float]:
    """Gives requests a second and the 99th percentile in milliseconds."""
    (WORK / "post.lua").write_text(f'wrk.method = "POST"\nwrk.body = [==[{subject.body}]==]\n')
    headers = [word for name, value in HEADERS.items() for word in ("-H", f"{name}: {value}")]
    command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "--latency", "-s", "post.lua", *headers]
    output = subprocess.check_output([*command, f"http://127.0.0.1:{port}{path}"], cwd=WORK, text=True)
    if "Non-2xx" in output:
        sys.exit(f"{subject.name} refused some requests:\n{output}")
    ((latency, unit),) = re.findall(r"99%\s+([\d.]+)(\w+)", output)
    return float(re.findall(r"Requests/sec:\s+([\d.]+)", output)[0]), float(latency) * {
        "us": 0.001,
        "ms": 1,
        "s": 1000,
    }[unit]


def nginx(port: int) -> str:
    (WORK / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
        "http { access_log off; keepalive_requests 1000000000;"
        + "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        + f"server {{ listen 127.0.0.1:{port}; return 200 '{{}}'; }} }}"
    )
    return f"nginx -p {WORK} -c nginx.conf"


def agents_mock(name: str, binary: Path) -> list[Subject]:
    # The same binary counts up to 2 MiB more as resident if its pages are still cached from writing it.
    with binary.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def command(port: int) -> str:
        # It keeps every turn that the load plays.
        return f"{binary} --port {port} --max-state-mb 8192"

    return [
        Subject(f"{name}, send", command, has_sessions=True),
        Subject(f"{name}, update", command, "/v1/sessions/{session_id}", json.dumps(UPDATE), has_sessions=True),
    ]


def build_floor() -> str:
    command = ["cargo", "bench", "--locked", "--no-run", "--bench", "floor", "--message-format", "json"]
    artifacts = map(json.loads, subprocess.check_output(command, cwd=ROOT, text=True).splitlines())
    return next(str(each["executable"]) for each in artifacts if each.get("target", {}).get("name") == "floor")


def prepare() -> list[Subject]:
    if missing := [tool for tool in ("wrk", "nginx", "java", "npm") if not shutil.which(tool)]:
        sys.exit(f"install {', '.join(missing)} first")
    (WORK / "mappings").mkdir(parents=True, exist_ok=True)
    floor = build_floor()
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", WORK, *PEERS], check=True)
    ours = agents_mock("agents-mock", BINARY)
    with running(ours[0]) as (port, path, _, _):
        echo = json.loads(request(port, "POST", path, json.dumps(SEND)))
        spec = json.loads(request(port, "GET", "/_mock/openapi.json"))
    # Steady gets the one route, with only the schemas that it uses.
    paths, schemas = {EVENTS_ROUTE: {"post": spec["paths"][EVENTS_ROUTE]["post"]}}, spec["components"]["schemas"]
    used: dict[str, object] = {}
    while names := set(re.findall(r'schemas/([^"]+)"', json.dumps([paths, used]))) - used.keys():
        used.update({name: schemas[name] for name in names})
    spec["paths"], spec["components"]["schemas"] = paths, used
    files = {
        "spec.json": spec,
        "aimock.json": {"fixtures": [{"match": {"userMessage": "hello"}, "response": {"content": "Hi"}}]},
        "mappings/send.json": {
            "request": {"method": "POST", "url": EVENTS_ROUTE.format(session_id=ANY_SESSION)},
            "response": {"jsonBody": echo},
        },
    }
    for name, content in files.items():
        (WORK / name).write_text(json.dumps(content))
    jar = next(WORK.glob("node_modules/wiremock/**/*.jar"))
    # The binary itself, without the Node process that would launch it.
    steady = next(WORK.glob("node_modules/@stdy/cli-*/bin/steady"))
    aimock = "node_modules/.bin/llmock -h 127.0.0.1 -f aimock.json --log-level silent"
    wiremock = f"java -jar {jar} --bind-address 127.0.0.1 --proxy-pass-through=false --no-request-journal"
    return [
        *ours,
        Subject("aimock", lambda port: f"{aimock} -p {port}", "/v1/messages", json.dumps(MESSAGE)),
        Subject("Steady", lambda port: f"{steady} --host 127.0.0.1 -p {port} -q spec.json"),
        Subject("WireMock", lambda port: f"{wiremock} --port {port}"),
        Subject("bare axum", lambda port: f"{floor} {port}"),
        Subject("nginx", nginx),
    ]


def report(subjects: list[Subject]) -> None:
    print("| Server | To first 200, ms | Idle memory, MiB | POSTs a second | p99, ms |\n|---|---|---|---|---|")
    for each in subjects:
        print(f"| {each.name} | {each['start']:.1f} | {each['memory']:.1f} | {each['rate']:,.0f} | {each['p99']:.2f} |")
    *builds, aimock, steady, wiremock, floor, ceiling = subjects
    mocks = [aimock, steady, wiremock]
    print(f"\n| Ratio | {' | '.join(build.name for build in builds)} |\n|---{'|---' * len(builds)}|")
    for name, measure, divisor in [
        ("Start, to aimock's", "start", aimock["start"]),
        ("Start, to Steady's", "start", steady["start"]),
        ("Idle memory, to the leanest mock's", "memory", min(mock["memory"] for mock in mocks)),
        ("POSTs, to aimock's", "rate", aimock["rate"]),
        ("POSTs, to the fastest mock's", "rate", max(mock["rate"] for mock in mocks)),
        ("POSTs, to bare axum's", "rate", floor["rate"]),
        ("POSTs, to nginx's", "rate", ceiling["rate"]),
        ("p99, to the best mock's", "p99", min(mock["p99"] for mock in mocks)),
    ]:
        print(f"| {name} | {' | '.join(f'{build[measure] / divisor:.3g}' for build in builds)} |")
    stolen = ", ".join(f"{each.name} {each['steal']:.1%}" for each in subjects)
    print(f"\nProcessor time taken by the host: {stolen}\n", flush=True)


def stolen_seconds() -> float:
    """Processor time that the hypervisor has given to other machines."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def sample(subject: Subject) -> dict[str, float]:
    """Measures again, a few times, if a busy host took the processors away. The least disturbed attempt counts."""
    attempts = []
    for _ in range(ATTEMPTS):
        with running(subject) as (port, path, group, start):
            time.sleep(0.5)
            memory = resident_mib(group)
            load(subject, port, path, 3)  # lets the just-in-time compilers warm up
            stolen = stolen_seconds()
            rate, p99 = load(subject, port, path, LOAD_SECONDS)
            steal = (stolen_seconds() - stolen) / (LOAD_SECONDS * (os.cpu_count() or 1))
        attempts.append({"start": start * 1000, "memory": memory, "rate": rate, "p99": p99, "steal": steal})
        if steal <= TOLERATED_STEAL:
            break
    return min(attempts, key=lambda attempt: attempt["steal"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another build of agents-mock, to measure in the same run")
    baseline = parser.parse_args().baseline
    subjects = prepare()
    if baseline:
        # Next to ours, because a shared machine's speed drifts within a round.
        subjects[2:2] = agents_mock("baseline", baseline.resolve())
    for round_number in range(ROUNDS):
        print(f"round {round_number + 1} of {ROUNDS}", file=sys.stderr)
        for subject in subjects:
            for measure, value in sample(subject).items():
                subject.samples.setdefault(measure, []).append(value)
    report(subjects)
    env = os.environ | ({"BASELINE": str(baseline.resolve())} if baseline else {})
    subprocess.run(["cargo", "bench", "--quiet", "--locked", "--bench", "load"], cwd=ROOT, env=env, check=True)


if __name__ == "__main__":
    main()
