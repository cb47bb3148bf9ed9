"""The clock, through the helper and the SDK. tests/clock.rs has the rest."""

import queue
from datetime import datetime, timedelta, timezone

import pytest

from agents_mock import MockError
from support import START, receiver


def test_the_helper_advances_the_clock_and_the_sdk_still_verifies_a_webhook(api):
    deliveries = queue.Queue()
    with receiver(lambda *delivery: deliveries.put(delivery) or (204, "")) as url:
        secret = api.mock.webhook(url, ["session.status_idled"])
        api.mock.settings(step_delay_ms=540_000)
        session = api.session()
        started = session.turn("hi", until=START)[-1].processed_at
        api.mock.advance_clock(60_000)
        now = api.mock.advance_clock(timedelta(days=1))
    assert round((session.read()[-1].processed_at - started) / timedelta(minutes=1)) == 9
    assert timedelta(days=1) < now - datetime.now(timezone.utc) < timedelta(days=1, minutes=1) and api.mock.now() > now
    headers, body = deliveries.get_nowait()
    assert api.beta.webhooks.unwrap(body, headers=headers, key=secret).data.id == session.id
    with pytest.raises(MockError, match="not negative"):
        api.mock.advance_clock(timedelta(seconds=-1))
