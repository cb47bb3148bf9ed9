"""A client for every case and group, with one mistake switched on: python -S one_mistake.py MISTAKE

`none` is correct. It speaks HTTP over a bare socket, so that it starts in a few milliseconds.
"""

import json
import os
import socket
import sys
import time

MISTAKE = sys.argv[1]
ENV = os.environ.get
ADDRESS = ("127.0.0.1", int(ENV("ANTHROPIC_BASE_URL").rsplit(":", 1)[1]))
CALL_FIELDS = ("tool_use_id", "mcp_tool_use_id", "custom_tool_use_id")


class Transient(Exception):
    """A 429 or a 5xx."""


def open_response(method, path, body=None, key=None, timeout=60):
    """Gives the body as a file."""
    data = json.dumps(body) if body else ""
    head = [
        f"{method} /v1/{path} HTTP/1.1",
        "host: mock",
        "connection: close",
        f"x-api-key: {key or ENV('ANTHROPIC_API_KEY')}",
        "anthropic-version: 2023-06-01",
        "anthropic-beta: managed-agents-2026-04-01",
        f"content-length: {len(data)}",
    ]
    with socket.socket() as connection:
        connection.connect(ADDRESS)
        connection.sendall("\r\n".join([*head, "", data]).encode())
        connection.settimeout(timeout)
        response = connection.makefile("rb")
    if not (line := response.readline()):
        raise ConnectionError("no response")
    status = int(line.split()[1])
    while response.readline().strip():
        pass
    is_fatal = (MISTAKE, status) in [("rate_limit_is_fatal", 429), ("server_error_is_fatal", 500)]
    if (status == 429 or status >= 500) and not is_fatal:
        raise Transient(status)
    if status != 200:
        sys.exit(f"{method} got {status}: {json.load(response)['error']['message']}")
    return response


def call(method, path, body=None, key=None):
    with open_response(method, path, body, key) as response:
        return json.load(response)


def persist(action, *arguments):
    while True:
        try:
            return action(*arguments)
        except (Transient, OSError):
            time.sleep(0.005)


def streamed(response):
    with response:
        while size := int(response.readline() or b"-1", 16):
            if size < 0:
                raise ConnectionError("the stream was cut")
            for line in response.read(size + 2).splitlines():
                if line.startswith(b"data: "):
                    yield json.loads(line[6:])


def read_history():
    events, query = [], ""
    while True:
        page = call("GET", f"{EVENTS}{query}")
        events += page["data"]
        if not page.get("next_page") or MISTAKE == "first_page_only":
            return events
        query = f"?page={page['next_page']}"


def history():
    if MISTAKE != "failed_history_is_empty":
        return persist(read_history)
    try:
        return read_history()
    except (Transient, OSError):
        return []


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def send(event, already=0):
    """`already` is how many like it the history holds without it."""
    is_message = event["type"] == "user.message"
    key = ENV("ANTHROPIC_ENVIRONMENT_KEY") if event["type"] == "user.tool_result" else None
    never_retried = "message_not_retried" if is_message else "answer_not_retried"
    for _ in range({never_retried: 1, "outage_swallowed": 3}.get(MISTAKE, 100)):
        try:
            return call("POST", EVENTS, {"events": [event]}, key)
        except Transient:
            pass
        except OSError:
            if MISTAKE != "resends_blindly":
                like_it = of_type(persist(read_history), event["type"])
                if sum(all(each.get(name) == event.get(name) for name in CALL_FIELDS) for each in like_it) > already:
                    return


def send_message(number):
    send({"type": "user.message", "content": [{"type": "text", "text": "Hello"}]}, number)
    if MISTAKE == "interrupts_at_once":
        send({"type": "user.interrupt"})


def answers_to(use):
    permission, id = use.get("evaluated_permission"), use["id"]
    allow = {"type": "user.tool_confirmation", "tool_use_id": id, "result": "allow"}
    answers = [allow] if permission == "ask" and MISTAKE != "worker_runs_before_approval" else []
    if use["type"] == "agent.custom_tool_use":
        answers.append({"type": "user.custom_tool_result", "custom_tool_use_id": id})
    elif ENV("ANTHROPIC_ENVIRONMENT_KEY"):
        answers.append({"type": "user.tool_result", "tool_use_id": id})
    return answers


def turn_in(events, number):
    starts = [index for index, event in enumerate(events) if event["type"] == "user.message"]
    if MISTAKE == "old_ending_is_the_end":
        return events
    return events[starts[number] :] if number < len(starts) else []


class Turn:
    def __init__(self, number):
        self.number, self.calls, self.seen, self.answered = number, {}, set(), set()
        self.must_interrupt = number == 0 and ENV("AGENTS_MOCK_INTERRUPT")
        self.has_interrupted = False

    def catch_up(self, events):
        turn = turn_in(events, self.number)
        if MISTAKE == "forgets_at_a_reconnect":
            self.seen, self.answered = set(), set()
        elif MISTAKE != "forgets_at_a_restart":
            self.answered |= {event.get(name) for event in turn for name in CALL_FIELDS}
        return any(self.is_over_at(event) for event in turn)

    def is_over_at(self, event):
        if event["id"] in self.seen:
            return False
        self.seen.add(event["id"])
        kind = event["type"]
        if kind.endswith("tool_use"):
            return self.note_call(event)
        if kind == "session.status_idle":
            return self.is_over_at_idle(event["stop_reason"])
        taken_for_the_end = {
            "retrying_error_is_fatal": "session.error",
            "last_message_is_the_end": "agent.message",
            "grade_is_the_end": "span.outcome_evaluation_end",
        }
        if MISTAKE == "exhausted_error_is_fatal" and kind == "session.error":
            error = event["error"]
            return error["retry_status"]["type"] == "exhausted" and error["type"] != "model_overloaded_error"
        if MISTAKE == "threads_idle_is_the_end" and kind == "session.thread_status_idle":
            return event["stop_reason"]["type"] != "requires_action"
        if MISTAKE == "interrupts_a_slow_model" and kind == "span.model_request_start":
            send({"type": "user.interrupt"})
        return kind == taken_for_the_end.get(MISTAKE) or (
            kind == "session.status_terminated" and MISTAKE != "ignores_termination"
        )

    def note_call(self, use):
        self.calls[use["id"]] = use
        if self.must_interrupt and not self.has_interrupted and MISTAKE != "never_interrupts":
            send({"type": "user.interrupt"})
            self.has_interrupted = True
            return MISTAKE == "interrupt_is_the_end"
        if MISTAKE == "confirms_a_denied_call" and use.get("evaluated_permission") == "deny":
            send({"type": "user.tool_confirmation", "tool_use_id": use["id"], "result": "allow"})
        if MISTAKE == "worker_runs_a_denied_call" and use.get("evaluated_permission") == "deny":
            send({"type": "user.tool_result", "tool_use_id": use["id"]})
        return False

    def is_over_at_idle(self, stop):
        if MISTAKE == "fails_at_an_unknown_stop_reason" and stop["type"] == "future_reason":
            raise KeyError(stop["type"])
        if MISTAKE == "takes_no_approvals" and stop["type"] == "requires_action":
            call("POST", f"{SESSION}/archive")
            sys.exit("nobody is here to approve")
        if stop["type"] != "requires_action":
            return stop["type"] == "end_turn" or MISTAKE != "waits_for_end_turn"
        due = [id for id in stop["event_ids"] if id not in self.answered or MISTAKE == "answers_every_idle"]
        if MISTAKE == "any_idle_is_the_end" or (MISTAKE == "stale_idle_is_the_end" and not due):
            return True
        self.answered |= set(due)
        count = 1 if MISTAKE in ("answers_only_the_first", "interrupts_after_one_answer") else None
        for id in [] if self.has_interrupted else due[:count]:
            for answer in answers_to(self.calls[id]):
                send(answer)
        if MISTAKE == "interrupts_after_one_answer" and due:
            send({"type": "user.interrupt"})
        return False


def open_stream():
    # A timeout would heal the other two, at the next reconnect.
    waits_for_ever = MISTAKE in ("no_read_timeout", "history_before_stream", "failed_history_is_empty")
    timeout = None if waits_for_ever else float(ENV("AGENTS_MOCK_STALL_SECONDS"))
    arguments = ("GET", f"{EVENTS}/stream", None, None, timeout)
    return open_response(*arguments) if MISTAKE == "stream_not_retried" else persist(open_response, *arguments)


def stream_turn(number, has_begun):
    turn, reconnects = Turn(number), 0
    while True:
        past = history() if has_begun and MISTAKE == "history_before_stream" else []
        stream = open_stream()
        if not has_begun:
            send_message(number)
        elif MISTAKE not in ("no_history", "history_before_stream"):
            past = history()
        has_begun = True
        try:
            if turn.catch_up(past) or any(turn.is_over_at(event) for event in streamed(stream)):
                return
            if MISTAKE == "closed_stream_is_the_end":
                sys.exit()
        except OSError as error:
            if isinstance(error, TimeoutError) and MISTAKE == "stall_is_the_end":
                sys.exit()
            reconnects += 1
            if reconnects > {"never_reconnects": 0, "reconnects_once": 1}.get(MISTAKE, reconnects):
                raise
        finally:
            stream.close()


def poll_status():
    send_message(0)
    turn = Turn(0)
    while not turn.catch_up(past := history()):
        if call("GET", SESSION)["status"] == "idle" and not of_type(past, "session.status_idle"):
            sys.exit()


def take_webhooks():
    """Gives the type of each."""
    listener = socket.create_server(("127.0.0.1", int(ENV("AGENTS_MOCK_WEBHOOK_PORT"))))
    send_message(0)
    while True:
        with listener.accept()[0] as connection, connection.makefile("rb") as request:
            headers = dict(line.lower().split(b":", 1) for line in iter(request.readline, b"\r\n") if b":" in line)
            body = json.loads(request.read(int(headers[b"content-length"])))
            connection.sendall(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
        yield body["data"]["type"]


def webhook_turn():
    turn, is_running = Turn(0), False
    for kind in take_webhooks():
        if MISTAKE == "trusts_the_order_of_webhooks":
            was_running, is_running = is_running, kind == "session.status_run_started"
            if not was_running:
                continue
        if kind != "session.status_idled":
            continue
        if MISTAKE == "idled_webhook_is_the_end":
            return
        if MISTAKE == "answers_at_each_webhook":
            turn = Turn(0)
            if turn.is_over_at_idle(last_stop(turn)):
                return
        elif turn.catch_up(history()):
            return


def last_stop(turn):
    events = history()
    turn.calls = {event["id"]: event for event in events}
    return of_type(events, "session.status_idle")[-1]["stop_reason"]


def clean_up():
    if ENV("AGENTS_MOCK_CASE") == "late_outputs":
        while not call("GET", f"files?scope_id={SESSION_ID}")["data"] and MISTAKE != "lists_outputs_once":
            time.sleep(0.02)
    if ENV("AGENTS_MOCK_CASE") == "status_lag":
        while MISTAKE != "archives_at_once" and call("GET", SESSION)["status"] == "running":
            time.sleep(0.02)
        call("POST", f"{SESSION}/archive")


def create_session():
    arguments = (
        "POST",
        "sessions",
        {"agent": ENV("AGENTS_MOCK_AGENT_ID"), "environment_id": ENV("AGENTS_MOCK_ENVIRONMENT_ID")},
    )
    return (call(*arguments) if MISTAKE == "create_not_retried" else persist(call, *arguments))["id"]


RESUMED = None if MISTAKE == "starts_afresh_at_a_restart" else ENV("AGENTS_MOCK_SESSION_ID")
SESSION_ID = RESUMED or create_session()
SESSION = f"sessions/{SESSION_ID}"
EVENTS = f"{SESSION}/events"
if MISTAKE == "idle_status_is_the_end":
    poll_status()
elif ENV("AGENTS_MOCK_WEBHOOK_PORT") and MISTAKE != "takes_no_webhooks":
    webhook_turn()
else:
    for number in range(1 if MISTAKE == "takes_one_turn" else int(ENV("AGENTS_MOCK_TURNS"))):
        stream_turn(number, has_begun=bool(RESUMED))
clean_up()
