"""Drives each operation on skills, memory, deployments and dreams through SDK 0.121.0, with strict validation."""

import io
import zipfile

import anthropic

client = anthropic.Anthropic(_strict_response_validation=True, max_retries=0)
beta, MODEL = client.beta, "claude-opus-5-5"

files = [("notes/SKILL.md", b"---\nname: notes\ndescription: Takes notes\n---\n")]
skill = beta.skills.create(files=files, display_title="Notes")
version = beta.skills.versions.create(skill.id, files=files)
assert (skill.display_title, skill.source, version.directory) == ("Notes", "custom", "notes")
assert beta.skills.retrieve(skill.id).latest_version == version.version and version.id.startswith("skill_version_")
assert beta.skills.versions.retrieve(version.version, skill_id=skill.id).id == version.id
assert [each.id for each in beta.skills.list(limit=2)] == [skill.id, "docx", "pdf", "pptx", "xlsx"]
download = beta.skills.versions.download(version.version, skill_id=skill.id)
assert zipfile.ZipFile(io.BytesIO(download.read())).namelist() == ["notes/SKILL.md"]
for each in list(beta.skills.versions.list(skill.id, limit=1)):
    assert beta.skills.versions.delete(each.version, skill_id=skill.id).id == each.version
assert beta.skills.delete(skill.id).id == skill.id

stores, memories, versions = beta.memory_stores, beta.memory_stores.memories, beta.memory_stores.memory_versions
store = stores.update(stores.create(name="Notes").id, description="About us")
where = {"memory_store_id": store.id}
memory = memories.create(store.id, path="/a.md", content="one")
memories.update(memory.id, **where, content="two")
assert memories.retrieve(memory.id, **where).content == "two" and len(list(memories.list(store.id))) == 1
first = list(versions.list(store.id))[-1]
assert versions.retrieve(first.id, **where).content == "one" and versions.redact(first.id, **where).redacted_at
assert memories.delete(memory.id, **where).id == memory.id
assert list(stores.list()) == [stores.retrieve(store.id)]

deployments = beta.deployments
deployment = deployments.create(
    name="Nightly",
    agent=beta.agents.create(name="Ops", model=MODEL).id,
    environment_id=beta.environments.create(name="test", description="For the runs").id,
    initial_events=[{"type": "user.message", "content": [{"type": "text", "text": "go"}]}],
    schedule={"type": "cron", "expression": "0 3 29 2 *", "timezone": "UTC"},
)
assert deployments.pause(deployment.id).status == "paused" and deployments.unpause(deployment.id).status == "active"
assert deployments.update(deployment.id, name="Daily").name == deployments.retrieve(deployment.id).name == "Daily"
run = deployments.run(deployment.id)
assert list(beta.deployment_runs.list()) == [beta.deployment_runs.retrieve(run.id)] == [run]
assert deployments.archive(deployment.id).archived_at and not list(deployments.list())

inputs = [{"type": "memory_store", **where}, {"type": "sessions", "session_ids": [run.session_id]}]
dream = beta.dreams.create(inputs=inputs, model=MODEL)
assert beta.dreams.cancel(dream.id).status == "canceled" and list(beta.dreams.list()) == [
    beta.dreams.retrieve(dream.id)
]
assert beta.dreams.archive(dream.id).archived_at
assert stores.archive(store.id).archived_at and stores.delete(store.id).id == store.id

assert MODEL in [model.id for model in client.models.list()]
assert client.messages.create(model=MODEL, max_tokens=9, messages=[{"role": "user", "content": "Hi"}]).content[0].text
print(anthropic.__version__)
