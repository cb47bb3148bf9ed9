"""Stands in for `ant apply FOLDER`, and deploys a project to the mock through its API.

It follows the behaviour that the source of `ant` describes, and shares no code with the gate. It is not `ant`, so a
test that uses it cannot show a rule that both it and the gate have misread. It knows no skills.
"""

import copy
import glob
import json
import os
import re
from pathlib import Path

import yaml

KINDS = ["environment", "memory_store", "vault", "agent", "deployment"]
NOT_ENTERED = {"node_modules", "vendor", "__pycache__", "venv", "dist", "build"}
EMPTY = (None, "", [], {})
CLEARED = {
    "agent": ["description", "system", "tools", "mcp_servers", "multiagent", "skills"],
    "environment": ["description"],
    "memory_store": ["description"],
    "vault": [],
    "deployment": ["description", "resources", "vault_ids"],
}
ROSTERS = ["multiagent.agents", "multiagent.subagents.predefined_agents", "multiagent.workflows.predefined_agents"]
REFERENCES = {
    "agent": dict.fromkeys(ROSTERS, "agent"),
    "deployment": {
        "agent": "agent",
        "environment_id": "environment",
        "vault_ids": "vault",
        "resources": "memory_store",
    },
}


class Refused(Exception):
    pass


def read(path):
    """Gives the keys and the prose. The keys are None if the file declares nothing."""
    text, prose = path.read_text(), ""
    if path.suffix == ".md":
        parts = re.match(r"\s*---\n(.*?)^---$(.*)", text, re.DOTALL | re.MULTILINE)
        if not parts:
            return None, text
        text, prose = parts[1] or "{}", parts[2].strip()
    try:
        keys = next(yaml.safe_load_all(text), None)
    except yaml.YAMLError:
        keys = None
    return keys if isinstance(keys, dict) else None, prose


def kind_of(path):
    keys, _ = read(path)
    if keys is None or not (keys or path.suffix == ".md"):
        return None
    if keys.get("type") in KINDS:
        return keys["type"]
    by_folder = [kind for kind in KINDS if path.parent.name.lower() == f"{kind}s"]
    by_name = [kind for kind in KINDS if kind != "vault" and re.match(rf"{kind}($|[-_.].)", path.stem.lower())]
    return next(iter(by_folder + by_name), None)


def matches(file, written):
    """In Go only ^ negates a class, and in Python only !."""
    pattern = written.replace("[!_]", "[_!]").replace("[^", "[!")
    found = sorted(glob.glob(os.path.normpath(file.parent / pattern), include_hidden=True))
    if not found:
        raise Refused(f"{written} matches nothing")
    return [Path(path) for path in found]


def is_in(wanted, stored):
    if wanted in EMPTY and stored in EMPTY:
        return True
    if isinstance(wanted, dict):
        return isinstance(stored, dict) and all(is_in(value, stored.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(stored, list) and len(wanted) == len(stored) and all(map(is_in, wanted, stored))
    return wanted == stored


class Apply:
    """One run. `writes` lists what it has created, updated and archived."""

    def __init__(self, api, folder, prune=False):
        self.api, self.folder, self.writes, self.done = api, folder, [], {}
        lock_file = folder / "claude-lock.json"
        self.lock = json.loads(lock_file.read_text())["resources"] if lock_file.exists() else {}
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if name not in NOT_ENTERED and not name.startswith("."))
            for path in sorted(Path(parent, name) for name in names if name != lock_file.name):
                if path.suffix in (".md", ".yaml", ".yml", ".json") and (kind := kind_of(path)):
                    self.deploy(path, kind)
        for key in sorted(set(self.lock) - set(self.done), key=lambda key: -KINDS.index(self.lock[key]["kind"])):
            if prune:
                entry = self.lock.pop(key)
                self.write("archive", key, f"/v1/{entry['kind']}s/{entry['id']}/archive", None)
        lock_file.write_text(json.dumps({"version": 1, "resources": self.lock}))

    def call(self, method, url, body=None):
        beta = {"anthropic-beta": "agent-memory-2026-07-22"} if "memory_stores" in url else {}
        response = self.api.http.request(method, url, json=body, headers=beta)
        if response.is_error:
            raise Refused(response.text)
        return response.json()

    def write(self, action, key, url, body):
        self.writes.append(f"{action} {key}")
        return self.call("POST", url, body)

    def deploy(self, path, kind):
        key = f"./{path.relative_to(self.folder)}"
        if key not in self.done:
            body, entry = self.body_of(path, kind), self.lock.get(key)
            stored = self.update(key, entry, body) if entry else self.write("create", key, f"/v1/{kind}s", body)
            self.lock[key] = {"kind": kind, "id": stored["id"], "hash": json.dumps(body, sort_keys=True)}
            self.lock[key] |= {"version": str(stored["version"])} if kind == "agent" else {}
            self.done[key] = stored
        return self.done[key]

    def update(self, key, entry, body):
        url = f"/v1/{entry['kind']}s/{entry['id']}"
        stored = self.call("GET", url)
        cleared = {name: None for name in CLEARED[entry["kind"]] if name not in body and stored.get(name)}
        compared = body | ({"model": {"id": body["model"]}} if isinstance(body.get("model"), str) else {})
        if entry["hash"] == json.dumps(body, sort_keys=True) or (is_in(compared, stored) and not cleared):
            return stored
        version = {"version": stored["version"]} if entry["kind"] == "agent" else {}
        return self.write("update", key, url, body | cleared | version)

    def body_of(self, path, kind):
        keys, prose = read(path)
        body = {key: value for key, value in copy.deepcopy(keys).items() if key not in ("$schema", "$comment")}
        if body.pop("type", kind) != kind:
            raise Refused("unknown type")
        if kind != "vault":
            body.setdefault("name", path.stem)
        if prose:
            message = [{"type": "user.message", "content": [{"type": "text", "text": prose}]}]
            field = {"agent": "system", "deployment": "initial_events"}.get(kind, "description")
            if field in body:
                raise Refused(f"{field} and prose")
            body[field] = message if kind == "deployment" else prose
        for field in ("tools", "mcp_servers"):
            if kind == "agent" and field in body:
                body[field] = [item for entry in body[field] for item in self.included(path, entry)]
        for field, wanted in REFERENCES.get(kind, {}).items():
            *above, name = field.split(".")
            holder = body
            for key in above:
                holder = holder.get(key) or {}
            if isinstance(holder.get(name), list):
                holder[name] = [item for entry in holder[name] for item in self.resolved(path, entry, wanted)]
            elif name in holder:
                [holder[name]] = self.resolved(path, holder[name], wanted)
        return body

    def included(self, file, entry):
        if not isinstance(entry, str):
            return [entry]
        items = []
        for path in matches(file, entry):
            documents = list(yaml.safe_load_all(path.read_text()))
            if kind_of(path) or len(documents) > 1:
                raise Refused(f"{path} cannot be included")
            items += documents[0] if isinstance(documents[0], list) else documents
        return items

    def resolved(self, file, entry, wanted):
        more = dict(entry) if isinstance(entry, dict) else {"path": entry}
        if "path" not in more:
            return [entry]
        written, is_pinned = more.pop("path"), more.pop("version", None) is None
        paths = [path for path in matches(file, written) if not glob.has_magic(written) or kind_of(path) == wanted]
        kinds = {kind_of(path) or ("agent" if path.suffix == ".md" else None) for path in paths}
        if kinds != {wanted} or "type" in more:
            raise Refused(f"{written} is no {wanted}")
        targets = [self.deploy(path, wanted) for path in paths]
        if wanted == "agent":
            pins = [{"version": target["version"]} if is_pinned else {} for target in targets]
            return [{"type": "agent", "id": target["id"], **pin} for target, pin in zip(targets, pins, strict=True)]
        if wanted == "memory_store":
            return [{"type": "memory_store", "memory_store_id": target["id"], **more} for target in targets]
        return [target["id"] for target in targets]
