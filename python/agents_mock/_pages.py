"""Saves the inspector's view of a test."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from agents_mock._workspace import Workspace

_NAME_CHARS = 150


def save_page(workspace: Workspace, folder: Path, test: str, *, has_failed: bool) -> Path | None:
    """None for a test that passed and never used the API."""
    if not has_failed and not workspace.control("GET", "test")["has_made_requests"]:
        return None
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test)[-_NAME_CHARS:].strip("-")
    # Names that differ only in what was replaced still get a file each.
    path = folder / f"{readable}-{hashlib.sha256(ascii(test).encode()).hexdigest()[:8]}.html"
    workspace.save_html(path)
    return path
