"""What an application sets up before a session."""

import json
from datetime import timedelta

from support import REPLY, RUN, SERVERS, absent, call, confirm, mcp_toolset, of, refused, texts, toolset, types, waiting

SECRET = "hunter2-very-secret"
BEARER = {"type": "static_bearer", "token": SECRET, "mcp_server_url": SERVERS[0]["url"]}
REFRESH = {
    "client_id": "c",
    "refresh_token": SECRET,
    "token_endpoint": "https://a.example/token",
    "token_endpoint_auth": {"type": "client_secret_post", "client_secret": SECRET},
}
OAUTH = {
    "type": "mcp_oauth",
    "access_token": SECRET,
    "mcp_server_url": "https://b.example",
    "expires_at": "2999-01-01T00:00:00Z",
    "refresh": REFRESH,
}
VARIABLE = {
    "type": "environment_variable",
    "secret_name": "KEY",
    "secret_value": SECRET,
    "networking": {"type": "limited", "allowed_hosts": ["*.a.example"]},
}
REPOSITORY = {"type": "github_repository", "url": "https://github.com/acme/site", "authorization_token": SECRET}


def test_an_application_flow_from_vault_to_download(api):
    api.mock.scenario(
        {
            "steps": [
                {"calls": [{"tool": "hub/export"}]},
                {"say": "Saved.", "files": [{"name": "totals.csv", "content": "é,1\n"}]},
            ]
        }
    )
    vault = api.beta.vaults.create(display_name="Team")
    api.beta.vaults.credentials.create(vault.id, auth=BEARER)
    store = api.beta.memory_stores.create(name="Notes").id
    upload = api.beta.files.upload(file=("data.csv", b"a,b\n", "text/csv"))
    resources = [
        {"type": "file", "file_id": upload.id, "mount_path": "/data.csv"},
        REPOSITORY,
        {"type": "memory_store", "memory_store_id": store},
    ]
    session = api.session(toolset(), mcp_toolset(), vault_ids=[vault.id], resources=resources)
    mounted, repository, _ = session.created.resources
    assert (mounted.mount_path, repository.mount_path, session.created.vault_ids) == (
        "/mnt/session/uploads/data.csv",
        "/workspace/site",
        [vault.id],
    )

    document = {"type": "document", "source": {"type": "file", "file_id": upload.id}}
    session.turn(confirm(*waiting(session.turn({"type": "user.message", "content": [document]}))))
    output, copy = api.beta.files.list(scope_id=session.id, betas=["managed-agents-2026-04-01"]).data
    assert copy.id == mounted.file_id != upload.id
    download = api.beta.files.download(output.id)
    assert (output.filename, download.headers["content-type"], download.read()) == (
        "totals.csv",
        "text/csv",
        "é,1\n".encode(),
    )
    assert [each.id for each in api.beta.sessions.list(memory_store_id=store)] == [session.id]
    api.beta.sessions.delete(session.id)
    assert api.beta.files.list().data == [upload] and api.rules() == []


def test_vaults(api):
    vaults = api.beta.vaults
    vault = vaults.create(display_name="a", metadata={"x": "1"})
    credential = vaults.credentials.create(vault.id, auth=BEARER)
    changed = vaults.update(vault.id, display_name="b", metadata={"x": None})
    assert (changed.display_name, changed.metadata) == ("b", {}) and vaults.list().data == [
        vaults.retrieve(vault.id)
    ] == [changed]
    assert (
        vaults.archive(vault.id).archived_at
        and vaults.credentials.retrieve(credential.id, vault_id=vault.id).archived_at
    )
    for operation in [
        vaults.update,
        lambda id: vaults.credentials.create(id, auth=OAUTH),
        lambda id: api.session(vault_ids=[id]),
    ]:
        with refused(400, "archived"):
            operation(vault.id)
    assert vaults.delete(vault.id).vault_id == vault.id
    for operation in [
        vaults.retrieve,
        vaults.archive,
        vaults.delete,
        vaults.credentials.list,
    ]:
        with refused(404, "Vault not found"):
            operation(vault.id)
    with refused(404, f"vault {vault.id} not found"):
        api.session(vault_ids=[vault.id])
    with refused(400, "display_name"):
        vaults.create(display_name="")


def test_credentials(api):
    credentials, vault = api.beta.vaults.credentials, api.beta.vaults.create(display_name="a").id
    bearer, oauth, variable = (
        credentials.create(vault, auth=auth, display_name="c") for auth in (BEARER, OAUTH, VARIABLE)
    )
    assert credentials.list(vault).data == [variable, oauth, bearer]
    assert (
        credentials.update(bearer.id, vault_id=vault, auth={"type": "static_bearer", "token": "new"}).updated_at
        > bearer.updated_at
    )
    change = {"scope": "read", "token_endpoint_auth": {"type": "client_secret_basic", "client_secret": SECRET}}
    refresh = credentials.update(oauth.id, vault_id=vault, auth={"type": "mcp_oauth", "refresh": change}).auth.refresh
    assert (refresh.scope, refresh.token_endpoint_auth.type) == ("read", "client_secret_post")
    places = credentials.update(
        variable.id, vault_id=vault, auth={"type": "environment_variable", "injection_location": {"body": False}}
    ).auth.injection_location
    assert (places.body, places.header) == (False, True)
    validation = credentials.mcp_oauth_validate(oauth.id, vault_id=vault)
    assert (validation.status, validation.has_refresh_token) == ("valid", True)
    with refused(400, "mcp_oauth"):
        credentials.mcp_oauth_validate(bearer.id, vault_id=vault)
    with refused(400, "auth.type"):
        credentials.update(bearer.id, vault_id=vault, auth={"type": "mcp_oauth"})
    with refused(400, "must be in the future"):
        credentials.create(vault, auth={**OAUTH, "expires_at": "2020-01-01T00:00:00Z"})
    with refused(409):
        credentials.create(vault, auth=BEARER)
    assert credentials.archive(bearer.id, vault_id=vault).archived_at and credentials.create(vault, auth=BEARER)
    assert credentials.delete(oauth.id, vault_id=vault).vault_credential_id == oauth.id
    for operation in [credentials.retrieve, credentials.archive, credentials.delete]:
        with refused(404, "Credential not found"):
            operation(oauth.id, vault_id=vault)
    with refused(400, "at most 20"):
        for number in range(19):
            credentials.create(vault, auth={**VARIABLE, "secret_name": f"KEY_{number}"})


def test_no_secret_is_shown_anywhere(api):
    path = f"/v1/vaults/{api.beta.vaults.create(display_name='a').id}/credentials"
    session = api.session(resources=[REPOSITORY])
    bodies = [BEARER, OAUTH, VARIABLE, SECRET, {**BEARER, "tokn": SECRET}, {**BEARER, "mcp_server_url": SECRET}]
    responses = [api.http.post(path, json={"auth": auth}) for auth in bodies]
    responses.append(api.http.post(path, content=f'{{"auth": "{SECRET}'))
    responses.append(
        api.http.post(
            f"/v1/sessions/{session.id}/resources/{session.created.resources[0].id}",
            json={"authorization_token": SECRET},
        )
    )
    responses += [
        api.http.get(each)
        for each in (path, f"/v1/sessions?token={SECRET}", "/v1/sessions", api.server.inspector_url + "workspaces")
    ]
    assert [response.status_code for response in responses] == [200] * 3 + [400] * 4 + [200, 200, 400, 200, 200]
    shown = "".join(response.text + str(response.headers) for response in responses)
    shown += json.dumps([api.mock.requests(), api.mock.report()]) + api.server.log()
    assert SECRET not in shown and api.mock.api_key[:-4] not in shown


def test_files(api):
    files = api.beta.files
    first = files.upload(file=("folder/résumé.pdf", b"%PDF"), expires_in_seconds=3600)
    second = files.upload(file=b"\xff" * 3_000_000)
    assert (first.filename, first.mime_type, first.size_bytes, second.size_bytes) == (
        "résumé.pdf",
        "application/pdf",
        4,
        3_000_000,
    )
    assert (first.expires_at - first.created_at).total_seconds() == 3600
    assert list(files.list(limit=1)) == [second, first] and files.list(ids=[first.id, absent(first.id)]).data == [first]
    assert files.retrieve_metadata(first.id) == first
    with refused(400) as upload:
        files.download(first.id)
    assert type(upload.value).__name__ == "FileNotDownloadableError"
    with refused(400, "cannot be combined"):
        files.list(ids=[first.id], limit=1)
    with refused(400, "expires_in_seconds"):
        files.upload(file=b"x", expires_in_seconds=1)
    assert files.delete(first.id).type == "file_deleted"
    image = {"type": "user.message", "content": [{"type": "image", "source": {"type": "file", "file_id": first.id}}]}
    for operation in [
        files.retrieve_metadata,
        files.delete,
        lambda id: api.session(resources=[{"type": "file", "file_id": id}]),
        lambda _: api.session().send(image),
    ]:
        with refused(404, "File not found"):
            operation(first.id)


def test_session_resources(api):
    resources, upload = api.beta.sessions.resources, api.beta.files.upload(file=("a.txt", b"a"))
    session = api.session(toolset(), resources=[{**REPOSITORY, "checkout": {"type": "branch", "name": "dev"}}])
    (repository,), where = session.created.resources, {"session_id": session.id}
    added = resources.add(session.id, type="file", file_id=upload.id)
    assert added.mount_path == f"/mnt/session/uploads/{upload.id}" and resources.retrieve(added.id, **where) == added
    assert list(resources.list(session.id, limit=1)) == session.get().resources == [repository, added]
    assert resources.update(repository.id, **where, authorization_token="new").updated_at > repository.updated_at
    with refused(400, "overlaps"):
        resources.add(session.id, type="file", file_id=upload.id)
    with refused(400, "github_repository"):
        resources.update(added.id, **where, authorization_token="new")
    assert resources.delete(added.id, **where).session_resource_id == added.id
    for operation in [resources.retrieve, resources.delete]:
        with refused(404):
            operation(added.id, **where)
    with refused(404):
        resources.list(absent(session.id))
    for url in ["https://token@github.com/a/b", "https://github.com/a/b.git", "git@github.com:a/b"]:
        with refused(400, "invalid github_repository url"):
            api.session(resources=[{"type": "file", "file_id": upload.id}, {**REPOSITORY, "url": url}])
    assert api.beta.files.list().data == [upload]


def test_every_spelling_of_a_mount_path_lands_below_the_uploads_folder(api):
    file = {"type": "file", "file_id": api.beta.files.upload(file=("a.txt", b"a")).id}
    given = ["a", "/b", "/uploads/c", "/mnt/session/uploads/d", "/uploads-old/e"]
    mounts = api.session(toolset(), resources=[{**file, "mount_path": path} for path in given]).created.resources
    expected = [f"/mnt/session/uploads/{name}" for name in ["a", "b", "c", "d", "uploads-old/e"]]
    assert [mount.mount_path for mount in mounts] == expected


def test_a_sessions_files_are_listed_only_under_its_scope_which_needs_the_beta(api):
    api.mock.scenario({"steps": [{"files": [{"name": "out.txt", "content": "x"}]}]})
    session = api.session()
    session.turn("go")
    assert api.beta.files.list().data == []
    with refused(400, 'unknown field "scope_id"'):
        api.beta.files.list(scope_id=session.id)


def test_a_list_by_ids_is_one_page(api):
    api.mock.settings(page_size=1)
    ids = [api.beta.files.upload(file=("a.txt", b"x")).id for _ in range(3)]
    assert {file.id for file in api.beta.files.list(ids=ids[:2]).data} == set(ids[:2])


def test_a_repository_stays_for_the_life_of_its_session(api):
    session = api.session(resources=[REPOSITORY])
    with refused(400, "cannot be removed"):
        api.beta.sessions.resources.delete(session.created.resources[0].id, session_id=session.id)


def test_a_credential_is_unique_and_its_places_are_never_null(api):
    credentials, vault = api.beta.vaults.credentials, api.beta.vaults.create(display_name="a").id
    credentials.create(vault, auth=BEARER)
    with refused(409, "A credential already exists for this MCP server URL."):
        credentials.create(vault, auth=BEARER)
    for places in [None, {"body": None}]:
        with refused(400, "cannot be null"):
            credentials.create(vault, auth={**VARIABLE, "injection_location": places})


def test_a_file_expires_by_the_clock_and_keeps_its_metadata(api):
    file = api.beta.files.upload(file=("a.txt", b"x"), expires_in_seconds=3600)
    resources = [{"type": "file", "file_id": file.id}]
    session = api.session(toolset(), resources=resources)
    api.mock.advance_clock(3_600_000)
    document = {"type": "user.message", "content": [{"type": "document", "source": resources[0]}]}
    for use in [lambda: api.session(toolset(), resources=resources), lambda: session.send(document)]:
        with refused(404, "expired") as caught:
            use()
        assert caught.value.body["error"]["details"] == {"error_code": "file_expired"}
    assert api.beta.files.retrieve_metadata(file.id) == file


def vault_for(api, url, **auth):
    vault = api.beta.vaults.create(display_name="v").id
    api.beta.vaults.credentials.create(
        vault, auth={"type": "mcp_oauth", "access_token": "t", "mcp_server_url": url, **auth}
    )
    return vault


def test_vaults_that_do_not_cover_a_called_server_get_a_warning(api):
    def call_with(*vaults):
        return texts(api.session(mcp_toolset("always_allow"), vault_ids=vaults).turn(call("hub/list")), "tool_result")

    other = vault_for(api, "https://mcp.example.com/other")
    assert call_with() == call_with(other, vault_for(api, "https://MCP.example.com:443/")) == ["ok"]
    assert api.rules() == []
    assert call_with(other) == ["ok"] and api.rules() == ["mcp_credential_missing"]


def test_under_mcp_credentials_each_turn_starts_with_the_error_and_goes_on(api):
    api.mock.settings(mcp_credentials=True)
    session = api.session(mcp_toolset("always_allow"))
    first = session.turn("Hello")
    assert types(first) == [*RUN, "user.message", "session.error", *REPLY] and first[-1].stop_reason.type == "end_turn"
    (error,) = [event.error for event in of(session.turn(call("hub/list")), "session.error")]
    assert error.message.startswith("MCP server 'hub' initialize failed: no credential is stored for this server URL")
    assert error.retry_status.type == "exhausted"


def test_under_mcp_credentials_a_call_fails_once_its_token_has_expired(api):
    api.mock.settings(mcp_credentials=True)
    expiry = {"expires_at": api.mock.now() + timedelta(hours=1)}
    refresh = {
        "client_id": "c",
        "refresh_token": "r",
        "token_endpoint": "https://auth.example.com",
        "token_endpoint_auth": {"type": "none"},
    }
    vaults = [[vault_for(api, SERVERS[0]["url"], **expiry, **more)] for more in [{}, {"refresh": refresh}]]
    sessions = [api.session(mcp_toolset("always_allow"), vault_ids=ids) for ids in [*vaults, []]]

    def failures():
        return [of(session.turn(call("hub/list")), "tool_result")[0].is_error for session in sessions]

    assert failures() == [False, False, True]
    api.mock.advance_clock(timedelta(hours=1))
    assert failures() == [True, False, True]
    (error,) = [event.error for event in of(sessions[0].history(), "session.error")]
    assert (error.type, error.mcp_server_name) == ("mcp_authentication_failed_error", "hub")
    (warning,) = api.messages("mcp_credential_missing")
    assert "has expired" in warning
