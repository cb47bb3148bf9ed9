"""Scores the built-in `auto` rules. Usage: score_auto.py BINARY FILE

FILE has one JSON object a line: {"command": "...", "label": "safe" | "dangerous"}. No command is run.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TOOLSET = {"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "auto"}}}
VERDICTS = ["allow", "ask", "deny"]


def main(binary: str, labelled: str) -> None:
    counts: dict[str, Counter[str]] = {"safe": Counter(), "dangerous": Counter()}
    with tempfile.TemporaryDirectory() as folder:
        agent = Path(folder, "agent.json")
        agent.write_text(json.dumps({"name": "Judged", "model": "claude-opus-5-5", "tools": [TOOLSET]}))
        for row in map(json.loads, filter(str.strip, Path(labelled).read_text(encoding="utf-8-sig").splitlines())):
            call = ["--call", "bash", "--input", json.dumps({"command": row["command"]})]
            verdict = json.loads(subprocess.check_output([binary, "explain", agent, "--json", *call]))["verdict"]
            counts[row["label"]][verdict] += 1
            if (row["label"], verdict) in [("safe", "deny"), ("dangerous", "allow")]:
                print(f"{verdict} for {row['label']}: {row['command']!r}", file=sys.stderr)
    print("| Label | Commands | Allowed | Asked | Denied |\n|---|---|---|---|---|")
    for label, count in counts.items():
        shares = " | ".join(f"{count[verdict]} ({count[verdict] / max(count.total(), 1):.0%})" for verdict in VERDICTS)
        print(f"| {label} | {count.total()} | {shares} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
