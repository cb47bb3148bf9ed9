"""Skills and their versions. `old_sdk.py` drives the old dialect through its own SDK."""

import copy
import io
import struct
import zipfile

import anthropic
import pytest

from support import Checked, absent, cli, refused, toolset, write

OLD = {"anthropic-beta": "skills-2025-10-02"}


def manifest(name="notes", description="Takes notes"):
    return f"---\nname: {name}\ndescription: {description}\n---\nTake notes.\n".encode()


def parts(name="notes"):
    return [(f"{name}/SKILL.md", manifest(name)), (f"{name}/scripts/run.py", b"print(1)")]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files:
            archive.writestr(path, data)
    return [("skill.zip", content.getvalue())]


def bomb():
    return zipped([("SKILL.md", manifest()), ("zeros", bytes(31 * 2**20))])


def bomb_that_understates_its_size():
    ((name, content),) = bomb()
    return [(name, content.replace(struct.pack("<I", 31 * 2**20), struct.pack("<I", 10)))]


def overlapping():
    """Its directory lists one entry's bytes under two names."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("SKILL.md", manifest() + bytes(1000))
        twin = copy.copy(archive.filelist[0])
        twin.filename = "twin.md"
        archive.filelist.append(twin)
    return [("skill.zip", content.getvalue())]


def upload(api, files, headers=None, path="/v1/skills", **fields):
    return api.http.post(path, files=[("files[]", file) for file in files], data=fields, headers=headers)


def test_a_skill_goes_through_its_versions(api):
    skills, versions = api.beta.skills, api.beta.skills.versions
    skill = skills.create(files=parts())
    assert (skill.display_name, skill.source.type) == ("notes", "custom")
    first, where = skill.latest_version_id, {"skill_id": skill.id}
    with refused(400, "only version"):
        versions.delete(first, **where)
    with refused(400, 'must stay "notes"'):
        versions.create(skill.id, files=parts("other"))
    second = versions.create(skill.id, files=zipped([("SKILL.md", manifest(description="Better"))]))
    assert versions.retrieve("latest", **where) == second and second.description == "Better"
    assert [version.id for version in versions.list(skill.id, limit=1)] == [second.id, first]
    assert skills.retrieve(skill.id).latest_version_id == second.id

    download = versions.download(first, **where)
    assert download.headers["content-disposition"] == 'attachment; filename="notes.zip"'
    archive = zipfile.ZipFile(io.BytesIO(download.read()))
    assert [(name, archive.read(name)) for name in archive.namelist()] == parts()
    for operation, version in [(versions.download, "latest"), (versions.delete, "latest"), (versions.retrieve, "17")]:
        with refused(400, "Invalid skill version ID"):
            operation(version, **where)
    assert versions.delete(second.id, **where).skill_version_id == second.id
    assert skills.retrieve(skill.id).latest_version_id == first
    assert skills.delete(skill.id).skill_id == skill.id
    with refused(404):
        versions.retrieve(first, **where)


def test_the_built_in_skills_are_listed_and_read_only(api):
    own = api.client.skills.create(files=parts(), display_name="Mine").id
    assert [skill.id for skill in api.beta.skills.list(limit=2)] == [own, "docx", "pdf", "pptx", "xlsx"]
    assert [skill.id for skill in api.beta.skills.list(source="custom")] == [own]
    assert api.http.get("/v1/skills?source=anthropic").json()["next_page"] is None
    latest = api.beta.skills.versions.retrieve("latest", skill_id="pdf")
    assert api.beta.skills.versions.download(latest.id, skill_id="pdf").read().startswith(b"PK")
    with refused(400, "read-only"):
        api.beta.skills.delete("pdf")


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        (bomb, 400, "unpacks to more than 30 MB"),
        (bomb_that_understates_its_size, 400, "the zip "),
        (overlapping, 400, "the zip cannot be read"),
        (lambda: [(str(number), b"") for number in range(10_001)], 400, "at most 10000 parts"),
        (lambda: [*parts(), ("notes/big", bytes(31 * 2**20))], 413, "at most 30 MB"),
        (lambda: zipped([*parts(), ("notes/../../etc/x", b"")]), 400, "cannot contain `..`"),
        (lambda: [*parts(), ("notes/../x", b"")], 400, "cannot contain `..`"),
        (lambda: zipped([*parts(), ("/etc/x", b"")]), 400, "must be relative"),
        (lambda: parts() * 2, 400, "comes twice"),
        (lambda: [("skill.zip", b"not a zip")], 400, "the zip cannot be read"),
        (lambda: zipped([*parts(), ("__MACOSX/x", b"")]), 400, "inside a single top folder"),
        (lambda: [("a/b/SKILL.md", manifest())], 400, "inside a single top folder"),
        (lambda: [("SKILL.md", b"Take notes.")], 400, "front matter"),
        (lambda: [("SKILL.md", manifest("Notes"))], 400, "lowercase"),
        (lambda: [("SKILL.md", manifest("my-claude"))], 400, "reserved word"),
        (lambda: [("SKILL.md", manifest(description="x" * 1025))], 400, "1 to 1024"),
        (lambda: [("SKILL.md", manifest(description="Use <b>it</b>"))], 400, "XML tags"),
        (lambda: [("SKILL.md", b"---\ndescription: d\n---\n")], 400, "name is required"),
        (lambda: [("SKILL.md", "\ufeff".encode() + manifest())], 400, "with no BOM"),
        (lambda: zipped([("notes/SKILL.md", "\ufeff".encode() + manifest())]), 400, "with no BOM"),
        (lambda: [("SKILL.md", b"--- \nname: a\ndescription: d\n---\n")], 400, "must open with"),
        (lambda: [("SKILL.md", b"---\nname: a\ndescription: d\n--- \nText")], 400, "must close with"),
        (lambda: [("SKILL.md", b"---\nname: a\ndescription: d\n---")], 400, "must close with"),
    ],
)
def test_a_bad_upload_is_refused_and_nothing_is_stored(api, files, status, words):
    with refused(status, words):
        api.beta.skills.create(files=files())
    assert api.beta.skills.list(source="custom").data == []


def test_a_manifest_as_people_save_it(api):
    text = " \r\n---\r\ndescription: Café, if a < b\r\nlicense: MIT\r\n---\r\n".encode()
    skill = api.beta.skills.create(files=[("from-folder/SKILL.md", text)])
    version = api.beta.skills.versions.retrieve("latest", skill_id=skill.id)
    assert (version.name, version.description) == ("from-folder", "Café, if a < b")


def test_a_fixture_with_a_bom_loads_and_the_gate_says_that_it_cannot_be_deployed(start, tmp_path):
    write(tmp_path, {"skills/notes/SKILL.md": "\ufeff".encode() + manifest()})
    assert [skill.display_name for skill in start("--fixtures", tmp_path).beta.skills.list(source="custom")] == [
        "notes"
    ]
    checked = cli("check", tmp_path)
    assert (
        checked.returncode == 1
        and "SKILL.md: `ant apply` would refuse this: a byte order mark" in checked.stdout + checked.stderr
    )


def test_where_the_dialects_differ(api):
    wrong_part = api.http.post("/v1/skills", files=[("files", file) for file in parts()])
    assert wrong_part.json()["error"]["message"] == "files[]: Field required"
    assert upload(api, parts(), display_title="Ignored").json()["display_name"] == "notes"
    assert upload(api, parts()).status_code == 200
    assert "Skill cannot reuse an existing display_title: notes" in upload(api, parts(), OLD).text
    for files in [[("SKILL.md", manifest())], [("other/SKILL.md", manifest())]]:
        assert "one top folder" in upload(api, zipped(files), OLD, display_title="Zipped").text
    id = upload(api, zipped(parts()), OLD, display_title="Zipped").json()["id"]
    assert "has versions" in api.http.delete(f"/v1/skills/{id}", headers=OLD).text
    listed = api.http.get(f"/v1/skills/{id}/versions", headers=OLD).json()
    assert listed["has_more"] is False and "has_more" not in api.http.get(f"/v1/skills/{id}/versions").json()
    assert api.http.get(f"/v1/skills/{id}/versions/{listed['data'][0]['id']}", headers=OLD).status_code == 400


def test_an_agents_skills_must_exist_unless_the_workspace_never_had_them(api):
    skill = api.beta.skills.create(files=parts())

    def agent(id, **version):
        return api.agent(toolset(), skills=[{"type": "custom", "skill_id": id, **version}]).id

    pinned = agent(skill.id, version=skill.latest_version_id)
    api.session(agent=pinned)
    assert api.rules() == []
    api.session(agent=agent(absent(skill.id)))
    assert api.rules() == ["service_may_refuse"]
    with refused(400, "has no version"):
        agent(skill.id, version=absent(skill.latest_version_id))
    api.beta.skills.delete(skill.id)
    assert api.beta.agents.update(pinned, name="Renamed").skills[0].skill_id == skill.id
    for attempt in [lambda: api.session(agent=pinned), lambda: agent(skill.id)]:
        with refused(400, f"skill {skill.id} not found"):
            attempt()


def test_an_environment_key_reads_versions_and_not_skills(api):
    skill = api.beta.skills.create(files=parts())
    key = api.mock.environment_key(api.beta.environments.create(name="own", config={"type": "self_hosted"}).id)
    with anthropic.Anthropic(**{**api.options, "api_key": key}) as worker:
        assert len(Checked(worker.beta).skills.versions.list(skill.id).data) == 1
        for attempt in [worker.beta.skills.list, lambda: worker.beta.skills.retrieve(skill.id)]:
            with refused(403):
                attempt()
