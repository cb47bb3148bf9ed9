import base64
import json
import queue
import re
import ssl
import sys
import threading
import typing

import anthropic
import pytest
import trustme

from agents_mock import MockError
from support import call, confirm, eventually, receiver, toolset, types, webhooks


def attempts(api, count):
    return eventually(
        lambda: len(found := [each for each in api.mock.requests() if each["kind"] == "webhook"]) >= count and found
    )


def test_a_client_driven_by_webhooks_alone_reaches_the_end(api):
    deliveries = queue.Queue()
    with receiver(lambda *delivery: deliveries.put(delivery) or (204, "")) as url:
        secret = api.mock.webhook(url, ["session.status_idled"])
        session = api.session(toolset("always_ask"), stream=False)
        session.send(call())
        for expected in ["requires_action", "end_turn"]:
            headers, body = deliveries.get(timeout=10)
            event = api.beta.webhooks.unwrap(body, headers=headers, key=secret)
            assert (event.id, event.data.type, event.data.session_id) == (
                headers["webhook-id"],
                "session.status_idled",
                session.id,
            )
            stop = session.history(types=["session.status_idle"])[-1].stop_reason
            assert stop.type == expected
            if expected == "requires_action":
                session.send(confirm(*stop.event_ids))
    assert api.rules() == []


def test_an_endpoint_can_have_the_secret_that_its_receiver_knows(api):
    secret, deliveries = "whsec_" + base64.b64encode(b"k" * 32).decode(), queue.Queue()
    with receiver(lambda *delivery: deliveries.put(delivery) or (204, "")) as url:
        with pytest.raises(MockError, match=r"^secret: expected whsec_ and base64$"):
            api.mock.webhook(url, secret="hunter2")
        api.mock.webhook(url, secret=secret)
        api.beta.vaults.create(display_name="v")
        headers, body = deliveries.get(timeout=10)
    assert api.beta.webhooks.unwrap(body, headers=headers, key=secret).data.type == "vault.created"


def test_the_flags_deliver_every_kind_for_every_workspace(start):
    secret, seen = "whsec_" + base64.b64encode(b"k" * 32).decode(), []
    with receiver(lambda *delivery: seen.append(delivery) or (200, "")) as url:
        api = start("--webhook-url", url, "--webhook-secret", secret)
        api.mock.scenario({"steps": [{"delegate": [{"agent": "Child", "message": "hi"}]}]})
        agent = api.agent(multiagent={"type": "multiagent_20261001"})
        session = api.session(agent=agent.id)
        session.turn("go")
        api.beta.agents.update(agent.id, name=agent.name)
        api.beta.sessions.update(session.id, title="new")
        api.beta.sessions.archive(session.id)
        api.beta.sessions.delete(session.id)
        api.beta.agents.archive(agent.id)
        api.beta.environments.delete(session.created.environment_id)
        vault = api.beta.vaults.create(display_name="v")
        api.beta.vaults.credentials.create(
            vault.id, auth={"type": "static_bearer", "token": "t", "mcp_server_url": "https://a.example"}
        )
        expected = [
            "agent.archived",
            "agent.created",
            "environment.created",
            "environment.deleted",
            "vault.created",
            "vault_credential.created",
        ]
        expected += [
            f"session.{kind}"
            for kind in [
                "deleted",
                "status_idled",
                "status_run_started",
                "status_terminated",
                "thread_created",
                "thread_idled",
                "updated",
            ]
        ]
        attempts(api, len(expected))
    assert sorted(
        api.beta.webhooks.unwrap(body, headers=headers, key=secret).data.type for headers, body in seen
    ) == sorted(expected)
    assert secret not in api.server.log() + json.dumps(api.mock.requests())


@pytest.mark.parametrize(("status", "twice", "count"), [(500, False, 3), (307, False, 1), (200, True, 2)])
def test_attempts_show_in_the_journal(api, status, twice, count):
    api.mock.settings(duplicate_webhooks=twice)
    with receiver(lambda *_: (status, "", ("location", "/elsewhere"))) as url:
        api.mock.webhook(url + "/hook?token=hidden")
        api.agent()
        (id,) = {each["id"] for each in attempts(api, count)}
        if status != 200:
            eventually(lambda: f"webhook {id} was not delivered" in api.server.log())
    assert [(each["status"], each["path"], each["query"]) for each in attempts(api, count)] == [
        (status, url + "/hook", "")
    ] * count


def test_a_receiver_that_hangs_delays_nothing(api):
    release, delivered = threading.Event(), queue.Queue()
    with (
        receiver(lambda *_: (release.wait(30), (200, ""))[1]) as dead,
        receiver(lambda *_: delivered.put(1) or (200, "")) as alive,
    ):
        api.mock.webhook(dead)
        api.mock.webhook(alive, ["session.status_idled"])
        assert api.session().turn("hi")[-1].stop_reason.type == "end_turn"
        assert delivered.get(timeout=4)
        release.set()


def test_a_streams_event_name_is_refused_with_the_right_ones(api):
    with pytest.raises(MockError, match="session.status_idled"):
        api.mock.webhook("http://127.0.0.1:1", ["session.status_idle"])


@pytest.mark.skipif(sys.platform != "linux", reason="trusts a certificate through SSL_CERT_FILE")
@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_receiver_behind_https_is_reached_only_with_a_trusted_certificate(start, monkeypatch, is_trusted):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    (authority if is_trusted else trustme.CA()).issue_cert("127.0.0.1").configure_cert(tls)
    with authority.cert_pem.tempfile() as trusted, receiver(lambda *_: (204, ""), tls) as url:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        api = start()
        api.mock.webhook(url)
        api.agent()
        first = attempts(api, 1)[0]
    assert (first["status"], "certificate" in (first["error"] or "")) == ((204, False) if is_trusted else (None, True))


def test_a_redirect_disables_the_endpoint(api):
    with receiver(lambda *_: (308, "", ("location", "/elsewhere"))) as url:
        api.mock.webhook(url)
        api.agent()
        eventually(lambda: f"{url}/ answered with a redirect, and is disabled" in api.server.log())
        api.agent()
        api.mock.advance_clock(60_000)
    assert len(attempts(api, 1)) == 1


def test_a_budget_is_announced_once_however_often_the_session_idles_at_it(api):
    api.mock.scenario({"steps": [{"calls": [{"tool": "bash"}], "usage": {"input_tokens": 100_000}}]})
    with receiver(lambda *_: (204, "")) as url:
        api.mock.webhook(url, ["session.budget_reached"])
        budget = {"type": "limit", "max_list_cost": {"amount": "1", "currency": "USD"}}
        session = api.session(toolset("always_ask"), budget=budget)
        session.turn("go")
        assert session.turn({"type": "user.interrupt"})[-1].stop_reason.type == "budget_reached"
        api.mock.advance_clock(60_000)
    assert len(attempts(api, 1)) == 1


def test_webhooks_can_come_late_and_newest_first(api):
    deliveries = queue.Queue()
    with receiver(lambda _, body: deliveries.put(json.loads(body)["data"]["type"]) or (204, "")) as url:
        api.mock.webhook(url, ["session.status_run_started", "session.status_idled"])
        api.mock.settings(webhook_delay_ms=60_000, reversed_webhooks=True)
        api.session().turn("Hello")
        api.mock.advance_clock(30_000)
        assert deliveries.empty()
        api.mock.advance_clock(30_000)
        assert list(deliveries.queue) == ["session.status_idled", "session.status_run_started"]


def test_any_type_of_the_sdk_can_be_sent_on_demand(api):
    classes = [cls for name, cls in vars(anthropic.types.beta).items() if re.fullmatch("BetaWebhook.+EventData", name)]
    kinds = sorted(typing.get_args(cls.model_fields["type"].annotation)[0] for cls in classes)
    with pytest.raises(MockError, match="no endpoint takes"):
        api.mock.send_webhook("agent.deleted", "agent_1")
    more = {
        "session.thread": "session_thread_id",
        "vault_credential": "vault_id",
        "user_profile.enf": "enforcement_action_id",
    }
    with webhooks(api) as sent:
        for kind in kinds:
            api.mock.send_webhook(
                kind, "id_1", **{key: "id_2" for start, key in more.items() if kind.startswith(start)}
            )
        events = sent()
        for kind, words in [("vault_credential.created", "data.vault_id"), ("agent.delete", '"agent.deleted"')]:
            with pytest.raises(MockError, match=words):
                api.mock.send_webhook(kind, "id_1")
    assert types(events) == kinds and len(kinds) > 50
    assert all(type(data).model_validate(data.to_dict()) for data in events)
