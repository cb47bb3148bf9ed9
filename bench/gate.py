"""Times `check` and `diff` on projects of 1,000 agents whose rosters have cycles.

Usage: python3 bench/gate.py [BINARY]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

AGENTS = 1000
ROSTER = 19
ROUNDS = 5
AGENT = """---
name: Agent {number}
model: claude-opus-5-5
mcp_servers:
  - {{type: url, name: hub, url: https://hub.example/mcp}}
tools:
  - type: agent_toolset_20260401
    default_config: {{permission_policy: {{type: {policy}}}}}
    configs:
      - {{name: web_fetch, allowed_domains: [docs.example]}}
  - type: mcp_toolset
    mcp_server_name: hub
{roster}
---
You are one of many.
"""
EXPECTATIONS = """
- {tool: bash, at_most: always_ask}
- {tool: hub/*, at_most: always_ask}
- {agent: Agent 1*, tool: "*", at_most: auto}
"""


def teams(number: int) -> range:
    """Valid: each agent of the first half starts itself and 19 of the second."""
    first = AGENTS // 2 + number % (AGENTS // 2 - ROSTER)
    return range(first, first + ROSTER) if number < AGENTS // 2 else range(0)


def ring(number: int) -> range:
    """The service refuses this: each agent starts itself and the next 19."""
    return range(number + 1, number + 1 + ROSTER)


def write(folder: Path, members_of: Callable[[int], range], policy: str = "always_ask") -> Path:
    (folder / "agents").mkdir(parents=True)
    (folder / "expectations.yaml").write_text(EXPECTATIONS)
    for number in range(AGENTS):
        members = ", ".join(f"./{member % AGENTS}.md" for member in members_of(number))
        roster = f"multiagent: {{type: coordinator, agents: [{{type: self}}, {members}]}}" if members else ""
        (folder / f"agents/{number}.md").write_text(AGENT.format(number=number, policy=policy, roster=roster))
    return folder


def seconds_for(command: list[str | Path], status: int) -> float:
    start = time.perf_counter()
    run = subprocess.run(command, capture_output=True, check=False)
    assert run.returncode == status, run.stderr[:2000]
    return time.perf_counter() - start


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/agents-mock"
    with tempfile.TemporaryDirectory() as folder:
        valid, refused = write(Path(folder, "teams"), teams), write(Path(folder, "ring"), ring)
        looser = write(Path(folder, "looser"), teams, "auto")
        runs: list[tuple[str, list[str | Path], int]] = [
            ("check, teams", ["check", valid], 0),
            ("check --audit, teams", ["check", "--audit", valid], 0),
            ("check, ring", ["check", refused], 1),
            ("diff, teams with every agent looser", ["diff", valid, looser], 1),
        ]
        for name, arguments, status in runs:
            seconds = statistics.median(seconds_for([binary, *arguments], status) for _ in range(ROUNDS))
            print(f"| {name} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
