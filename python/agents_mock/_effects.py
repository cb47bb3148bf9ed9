"""How a tool tells the mock that it ran."""

from __future__ import annotations

import base64
import hashlib
import json
import os
from urllib.request import ProxyHandler, Request, build_opener

EFFECT_URL = "AGENTS_MOCK_EFFECT_URL"
_TIMEOUT_SECONDS = 60


def effect_url(base_url: str, api_key: str) -> str:
    key_hash = base64.urlsafe_b64encode(hashlib.sha256(api_key.encode()).digest()).decode().rstrip("=")
    return f"{base_url}/_mock/effects/{key_hash}"


def effect(call_id: str, url: str | None = None) -> None:
    """Reports that the tool of this call has run. Without AGENTS_MOCK_EFFECT_URL, it does nothing."""
    if url := url or os.environ.get(EFFECT_URL):
        request = Request(url, json.dumps({"call": call_id}).encode())
        build_opener(ProxyHandler({})).open(request, timeout=_TIMEOUT_SECONDS).close()
