"""Times `compare` on transcripts of 100,000 events: many short turns, and one long one.

Usage: python3 bench/compare.py [BINARY]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]

EVENTS = 100_000
ROUNDS = 5
THREAD = {"agent_name": "Ops", "session_thread_id": "sthr_1"}
RUNNING: list[Event] = [{"type": "session.status_running"}, {"type": "session.thread_status_running", **THREAD}]
TOKENS = ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]


def text(words: str) -> list[Event]:
    return [{"type": "text", "text": words}]


def idle(**reason: object) -> list[Event]:
    thread = {"type": "session.thread_status_idle", "stop_reason": reason, **THREAD}
    return [thread, {"type": "session.status_idle", "stop_reason": reason}]


def request(id: str, output: Event) -> list[Event]:
    end = {"is_error": False, "model_request_start_id": id, "model_usage": dict.fromkeys(TOKENS, 10)}
    return [{"type": "span.model_request_start", "id": id}, output, {"type": "span.model_request_end", **end}]


def confirmed_call(id: str) -> Iterator[Event]:
    call = {"type": "agent.tool_use", "id": id, "name": "bash", "input": {"command": "make test"}}
    yield from request(f"{id}_start", {**call, "evaluated_permission": "ask"})
    yield from idle(type="requires_action", event_ids=[id])
    yield {"type": "user.tool_confirmation", "tool_use_id": id, "result": "allow"}
    yield from RUNNING
    yield {"type": "agent.tool_result", "tool_use_id": id, "content": text("12 passed"), "is_error": False}


def turn(number: int, calls: int) -> Iterator[Event]:
    yield from RUNNING
    yield {"type": "user.message", "content": text("Run the tests")}
    for call in range(calls):
        yield from confirmed_call(f"sevt_{number}_{call}")
    yield from request(f"sevt_{number}_end", {"type": "agent.message", "content": text("They pass.")})
    yield from idle(type="end_turn")


def write(path: Path, calls_in_a_turn: int) -> int:
    events: list[Event] = []
    while len(events) < EVENTS:
        events += turn(len(events), calls_in_a_turn)
    path.write_text("".join(json.dumps({"id": f"sevt_{index}", **event}) + "\n" for index, event in enumerate(events)))
    return len(events)


def seconds_to_compare(binary: str, path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([binary, "compare", path], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else "target/release/agents-mock"
    with tempfile.TemporaryDirectory() as folder:
        for name, calls_in_a_turn in [("Turns of one call", 1), ("One turn", EVENTS // 9)]:
            path = Path(folder, "transcript.jsonl")
            events = write(path, calls_in_a_turn)
            seconds = statistics.median(seconds_to_compare(binary, path) for _ in range(ROUNDS))
            print(f"| {name} | {events:,} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
