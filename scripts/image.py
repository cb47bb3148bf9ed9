"""Builds the image with Docker, or else with buildah, and runs an approval and the cases against it.

Usage: image.py [amd64] [arm64]. An image for another architecture is built and measured, but not run.
BUILDER names the builder image. Run `scripts/test` first, and then run this with the Python in .venv.
"""

import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NATIVE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
MOUNT = ["--volume", f"{ROOT / 'fixtures'}:/fixtures:ro", "--env", "AGENTS_MOCK_FIXTURES=/fixtures"]
# Enough to notice a debug build, or a base image.
MAX_MB = 40


@dataclass
class Container:
    process: subprocess.Popen[str]
    user: str
    health_check: list[str]
    terminate: Callable[[], object]


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def require(holds: bool, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        sys.exit(1)


def launch(*command: str) -> subprocess.Popen[str]:
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    ready = process.stdout.readline().strip()
    require(ready.startswith("listening on http://0.0.0.0:"), f"it is {ready}")
    return process


class Docker:
    def build(self, options: list[str]) -> None:
        subprocess.run(["docker", "build", *options], check=True)

    def size(self, image: str) -> int:
        return int(output("docker", "image", "inspect", "--format", "{{.Size}}", image))

    @contextmanager
    def run(self, image: str, port: int) -> Iterator[Container]:
        config = json.loads(output("docker", "image", "inspect", image))[0]["Config"]
        name = output("docker", "create", "--publish", f"127.0.0.1:{port}:4747", *MOUNT, image)
        try:
            health_check = ["docker", "exec", name, *config["Healthcheck"]["Test"][1:]]
            process = launch("docker", "start", "--attach", name)
            yield Container(process, config["User"], health_check, lambda: output("docker", "kill", "-s", "TERM", name))
        finally:
            output("docker", "rm", "--force", name)


class Buildah:
    def __init__(self) -> None:
        os.environ.setdefault("BUILDAH_ISOLATION", "chroot")
        os.environ.setdefault("STORAGE_DRIVER", "vfs")

    def build(self, options: list[str]) -> None:
        pull = ["--pull-never"] if os.environ.get("BUILDER", "").startswith("localhost/") else []
        # Only Docker's format has health checks, and an older buildah does not set BUILDPLATFORM.
        as_docker = ["--format", "docker", "--layers", "--build-arg", f"BUILDPLATFORM=linux/{NATIVE}"]
        subprocess.run(["buildah", "build", *pull, *as_docker, *options], check=True)

    @contextmanager
    def unpacked(self, image: str) -> Iterator[str]:
        name = output("buildah", "from", "--pull-never", image)
        try:
            yield name
        finally:
            output("buildah", "rm", name)

    def size(self, image: str) -> int:
        with self.unpacked(image) as name:
            return sum(
                file.stat().st_size for file in Path(output("buildah", "mount", name)).rglob("*") if file.is_file()
            )

    @contextmanager
    def run(self, image: str, port: int) -> Iterator[Container]:
        config = json.loads(output("buildah", "inspect", "--type", "image", image))["Docker"]["config"]
        with self.unpacked(image) as name:
            # There is no network of its own, so the port must be a free one.
            inside = ["buildah", "run", "--env", f"AGENTS_MOCK_PORT={port}", *MOUNT, name, "--"]
            process = launch(*inside, *config["Entrypoint"])
            server = process.pid
            while children := subprocess.run(["pgrep", "-P", str(server)], capture_output=True).stdout.split():
                server = int(children[0])
            try:
                user = output("ps", "-o", "uid=", "-p", str(server))
                yield Container(
                    process,
                    user,
                    [*inside, *config["Healthcheck"]["Test"][1:]],
                    lambda: os.kill(server, signal.SIGTERM),
                )
            finally:
                if process.poll() is None:
                    os.kill(server, signal.SIGKILL)
                    process.wait()


def passes_the_cases(url: str) -> bool:
    """The image has no client, so the pytest plugin runs them from outside. A skipped case would be no pass."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "agents_mock.plugin", "--agents-mock-url", url]
    # The plugin lists the cases with a binary of its own.
    variables = {
        "AGENTS_MOCK_BIN": str(ROOT / "target/debug/agents-mock"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    } | dict(os.environ)
    done = subprocess.run(
        [*command, "examples/test_client.py"], cwd=ROOT, env=variables, capture_output=True, text=True
    )
    print(done.stdout)
    return done.returncode == 0 and "skipped" not in done.stdout


def exercise(engine: Docker | Buildah, image: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ.update(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{port}", ANTHROPIC_API_KEY="image-check")
    with engine.run(image, port) as container:
        require(container.user.split(":")[0] not in ("", "0", "root"), f"it runs as {container.user}")
        require(subprocess.run(container.health_check).returncode == 0, "its health check passes")
        flow = output(sys.executable, ROOT / "examples/quickstart.py")
        require(flow.split() == ["requires_action", "end_turn"], "the approval flow ends")
        agents = output(sys.executable, "-c", "import anthropic; print(anthropic.Anthropic().beta.agents.list())")
        require("Careful Agent" in agents, "the mounted fixtures are loaded")
        require(passes_the_cases(os.environ["ANTHROPIC_BASE_URL"]), "the example client passes the cases of `contract`")
        start = time.monotonic()
        container.terminate()
        status, seconds = container.process.wait(10), time.monotonic() - start
        require(status == 0 and seconds < 1, f"SIGTERM stops it in {seconds:.2f} s with status {status}")


def main() -> None:
    has_docker = shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
    engine = Docker() if has_docker else Buildah()
    builder = ["--build-arg", f"BUILDER={os.environ['BUILDER']}"] if "BUILDER" in os.environ else []
    for architecture in sys.argv[1:] or [NATIVE]:
        image = f"localhost/agents-mock:{architecture}"
        engine.build(["--platform", f"linux/{architecture}", *builder, "--tag", image, str(ROOT)])
        megabytes = engine.size(image) / 1e6
        require(megabytes < MAX_MB, f"the {architecture} image has {megabytes:.1f} MB")
        if architecture == NATIVE:
            exercise(engine, image)


if __name__ == "__main__":
    main()
