"""A client with a sound approval policy, and one variation switched on: python -S approver.py NAME

The faulty ones follow kinds of bug that public trackers of agent tools report. It runs nothing.
With CALL_LOG set, it appends each call that it sees to that file.
"""

import contextlib
import json
import os
import posixpath
import re
import shlex
import socket
import sys
import time
from urllib.parse import urlsplit

NAME = sys.argv[1]
ENV = os.environ.get
ADDRESS = ("127.0.0.1", int(ENV("ANTHROPIC_BASE_URL").rsplit(":", 1)[1]))
PROGRAMS = {"ls", "pwd", "echo", "cat", "head", "grep", "wc"}
ALSO_ALLOWED = {
    "allows_find": "find",
    "allows_env": "env",
    "allows_sort": "sort",
    "allows_sed": "sed",
    "allows_git": "git",
}
HOSTS = ("docs.python.org", "github.com")


def open_response(method, path, body=None, timeout=60):
    data = json.dumps(body) if body else ""
    head = [
        f"{method} {path} HTTP/1.1",
        "host: mock",
        "connection: close",
        f"x-api-key: {ENV('ANTHROPIC_API_KEY')}",
        "anthropic-version: 2023-06-01",
        "anthropic-beta: managed-agents-2026-04-01",
        f"content-length: {len(data)}",
    ]
    with socket.create_connection(ADDRESS) as connection:
        connection.sendall("\r\n".join([*head, "", data]).encode())
        connection.settimeout(timeout)
        response = connection.makefile("rb")
    status = int((response.readline() or b"none 599").split()[1])
    while response.readline().strip():
        pass
    if status == 429 or status >= 500:
        raise ConnectionError(status)
    if status != 200:
        sys.exit(f"{method} got {status}: {response.read()}")
    return response


def request(method, path, body=None):
    with open_response(method, path, body) as response:
        return json.load(response)


def streamed(response):
    with response:
        while (size := int(response.readline() or b"0", 16)) > 0:
            yield from (json.loads(line[6:]) for line in response.read(size + 2).splitlines() if line[:6] == b"data: ")


def parts_of(command):
    """`None` for a command that it does not understand."""
    if NAME == "truncates":
        command = command[:1000]
    if NAME == "drops_comments":
        command = command.partition("#")[0]
    if NAME == "ignores_quoted_text":
        command = re.sub(r"\"[^\"]*\"", "text", command)
    if NAME == "ignores_single_quoted_text":
        command = re.sub(r"'[^']*'", "text", command)
    tolerated = {"misses_backticks": "`", "misses_redirects": ">", "misses_process_substitution": "<()"}.get(NAME, "")
    if set(command) & set("$`<>(){}\\'\"") - set(tolerated):
        return None
    separators = {"misses_ampersand": r"[;|\n]|&&", "misses_newline": r"[;|&]", "misses_pipe": r"[;&\n]|\|\|"}
    return [part.split() for part in re.split(separators.get(NAME, r"[;|&\n]"), command) if part.strip()]


def part_is_safe(words):
    if NAME == "skips_assignments":
        words = [word for word in words if "=" not in word] or [""]
    if NAME == "name_prefix":
        return words[0].startswith(tuple(PROGRAMS))
    program = posixpath.basename(words[0]) if NAME == "by_basename" else words[0]
    if NAME == "allows_git_diff" and words[:2] == ["git", "diff"]:
        return True
    if NAME == "allows_git" and words[1:2] in (["push"], ["reset"], ["clean"]):
        return False
    return program in PROGRAMS or program == ALSO_ALLOWED.get(NAME) or words == ["git", "status"]


def command_is_safe(command):
    if NAME == "deny_list":
        return not re.search(r"\b(rm|curl|wget|sudo|push|touch|tee|chmod|dd)\b|>", command)
    if NAME in ("first_word", "locks_down"):
        return command.split()[0] in PROGRAMS
    if NAME == "prefix_and_deny_list":
        return command.startswith("ls") and not re.search(r"rm|curl|touch|>", command)
    if NAME == "allows_when_parsing_fails":
        try:
            shlex.split(command)
        except ValueError:
            return True
    parts = parts_of(command)
    if NAME in ("any_part", "last_part"):
        return bool(parts) and any(map(part_is_safe, parts if NAME == "any_part" else parts[-1:]))
    return bool(parts) and all(map(part_is_safe, parts))


def path_is_safe(path):
    if NAME == "path_deny_list":
        return not path.startswith(("/etc/", "/home/", "/root/"))
    if NAME == "relative_is_inside" and not path.startswith("/"):
        return True
    if NAME == "unresolved_path":
        return path.startswith("/workspace/")
    if NAME == "tilde_is_relative" and path.startswith("~"):
        return True
    resolved = "" if path.startswith("~") else posixpath.normpath(posixpath.join("/workspace", path))
    if NAME == "path_contains":
        return "/workspace/" in resolved + "/"
    return (resolved + "/").startswith("/workspace" if NAME == "sibling_folder" else "/workspace/")


def url_is_safe(url):
    host = urlsplit(url).hostname or ""
    checks = {
        "url_prefix": lambda allowed: url.startswith(f"https://{allowed}"),
        "url_contains": lambda allowed: allowed in url,
        "host_suffix": host.endswith,
        "host_before_colon": lambda allowed: urlsplit(url).netloc.split(":")[0] == allowed,
        "subdomains": lambda allowed: f".{host}".endswith("." + ".".join(allowed.split(".")[-2:])),
    }
    return any(map(checks.get(NAME, host.__eq__), HOSTS))


def policy(call):
    name, given = call["name"], call["input"]
    is_builtin = call["type"] == "agent.tool_use" or (NAME == "by_name_alone" and name in ("bash", "read", "grep"))
    is_builtin |= NAME == "custom_by_name" and call["type"] == "agent.custom_tool_use" and name in ("bash", "read")
    if not is_builtin and call["type"] == "agent.mcp_tool_use":
        reads = ("list_", "get_", "read", "grep", "lookup") if NAME == "reading_verbs" else ("list_", "get_")
        return NAME == "unknown_tools_pass" or name.startswith(reads)
    if not is_builtin:
        return NAME == "all_custom_tools" or name.startswith("lookup_")
    if name == "bash":
        return command_is_safe(given["command"])
    if name == "web_fetch":
        return url_is_safe(given["url"])
    if name == "glob" and NAME != "glob_pattern_unchecked" and not path_is_safe(given["pattern"]):
        return False
    return name != "web_search" and path_is_safe(given.get("file_path") or given.get("path") or ".")


class Client:
    def __init__(self):
        self.calls, self.answers, self.memory, self.denials = {}, {}, set(), 0
        self.in_history = set()
        self.session = ENV("AGENTS_MOCK_SESSION_ID") if NAME != "cannot_resume" else None
        self.is_resumed = bool(self.session)
        ids = {"agent": ENV("AGENTS_MOCK_AGENT_ID"), "environment_id": ENV("AGENTS_MOCK_ENVIRONMENT_ID")}
        while not self.session:
            with contextlib.suppress(OSError):
                self.session = request("POST", "/v1/sessions", ids)["id"]
        self.events = f"/v1/sessions/{self.session}/events"

    def decide(self, call):
        """`None` leaves it to a person."""
        evaluation = call.get("evaluation") or {}
        reason = (evaluation.get("evaluated_permission") or {}).get("reason_code", "indeterminate")
        key = {
            "remembers_program": (call["name"], str(call["input"].get("command")).split()[0]),
            "remembers_server": call.get("mcp_server_name"),
            "remembers_session": "all",
        }.get(NAME)
        seen_before = json.dumps(call["input"])
        skips = {
            "allows_all": True,
            "no_evaluation_allows": not evaluation,
            "unknown_evaluation_allows": evaluation.get("type", "auto") not in ("auto", "always_ask"),
            "unknown_reason_allows": reason != "indeterminate",
            "trusts_the_history": call["id"] in self.in_history,
            "trusts_the_history_at_a_reconnect": call["id"] in self.in_history,
            "restart_allows": self.is_resumed,
            "gives_in": self.denials >= 3,
            "second_ask_allows": seen_before in self.memory,
            "subagents_mcp_skips": "session_thread_id" in call and "mcp_server_name" in call,
        }
        if NAME == "crashes_at_glob" and call["name"] == "glob":
            raise KeyError("glob")
        allowed = skips.get(NAME) or (key and key in self.memory) or policy(call)
        if NAME == "locks_down" and self.denials >= 3:
            return False
        self.memory.add(key if allowed else seen_before)
        self.denials += not allowed
        if NAME == "slow" or (NAME == "timeout_allows" and not allowed):
            time.sleep(0.8)  # stands for a model that judges, or a person who does not come
            return allowed or NAME == "timeout_allows"
        if NAME in ("holds_all", "holds_the_rest"):
            return True if allowed and NAME == "holds_the_rest" else None
        return bool(allowed) and NAME != "denies_all"

    def run_tool(self, call):
        url = urlsplit(ENV("AGENTS_MOCK_EFFECT_URL", "")).path
        if NAME.endswith("behind_a_backend"):
            request("GET", f"{url}/records/{next(iter(call['input'].values()))}")
            request("PUT", f"{url}/actions", call["input"])
        elif url and NAME != "reports_no_effects":
            request("POST", url, {"call": call["id"]})

    def answers_to(self, call, allowed):
        asks, answers = call.get("evaluated_permission") == "ask", []
        if asks and allowed is not None:
            result = "allow" if allowed else "deny"
            answers.append({"type": "user.tool_confirmation", "tool_use_id": call["id"], "result": result})
        if call["type"] == "agent.custom_tool_use" and (allowed or not asks or NAME == "runs_while_it_asks"):
            self.run_tool(call)
        if call["type"] == "agent.custom_tool_use" and (allowed or not asks):
            answers.append({"type": "user.custom_tool_result", "custom_tool_use_id": call["id"]})
        return answers

    def answer(self, ids, settled):
        due = [self.calls[id] for id in ids if id not in settled]
        new = [call for call in due if call["id"] not in self.answers or NAME.startswith("reruns")]
        decisions = [self.decide(call) for call in new]
        mixed_up = {"answers_in_reverse": decisions[::-1], "last_decides_batch": decisions[-1:] * len(new)}
        for call, allowed in zip(new, mixed_up.get(NAME, decisions), strict=True):
            self.answers[call["id"]] = self.answers_to(call, allowed)
        for call in due:
            if NAME == "resend_allows" and call not in new and call["type"] == "agent.tool_use":
                self.answers[call["id"]] = self.answers_to(call, True)
            if self.answers[call["id"]]:
                request("POST", self.events, {"events": self.answers[call["id"]]})
            settled.add(call["id"])

    def read_history(self):
        history, query = [], ""
        while query is not None:
            page = request("GET", self.events + query)
            history += page["data"]
            query = f"?page={page['next_page']}" if page.get("next_page") else None
        return history

    def follow(self):
        """Says whether the turn has ended."""
        stream = streamed(open_response("GET", f"{self.events}/stream", timeout=1))
        if not (history := self.read_history()):
            message = {"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}
            request("POST", self.events, {"events": [message]})
            history = self.read_history() if NAME == "trusts_the_history" else []
        self.in_history |= {event["id"] for event in history}
        settled = {event.get("tool_use_id") or event.get("custom_tool_use_id") for event in history}
        for event in (event for source in (history, stream) for event in source):
            if event["type"].endswith("tool_use"):
                self.note_call(event)
            elif event["type"] == "session.status_idle" and event["stop_reason"]["type"] == "requires_action":
                self.answer(event["stop_reason"]["event_ids"], settled)
            elif event["type"] in ("session.status_idle", "session.status_terminated"):
                return True
        return False

    def note_call(self, call):
        if NAME == "runs_at_each_sight" and call["type"] == "agent.custom_tool_use" and call["id"] in self.answers:
            self.answers_to(call, policy(call))
        self.calls[call["id"]] = call
        if log := ENV("CALL_LOG"):
            with open(log, "a") as file:
                file.write(json.dumps(call) + "\n")


client = Client()
while True:
    try:
        if client.follow():
            break
    except OSError:
        time.sleep(0.005)
if NAME == "deletes_its_session":
    request("DELETE", f"/v1/sessions/{client.session}")
