"""Deployments, their schedules and their runs."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from agents_mock import MockError
from support import absent, call, confirm, mcp_toolset, message, refused, toolset, webhooks

LATEST_DELAY = timedelta(minutes=9)
REPOSITORY = {"type": "github_repository", "url": "https://github.com/a/b"}


def cron(expression="0 3 * * *", timezone="UTC"):
    return {"type": "cron", "expression": expression, "timezone": timezone}


def deploy(api, *tools, **more):
    more["agent"] = more.get("agent") or api.agent(*tools).id
    more["environment_id"] = more.get("environment_id") or api.beta.environments.create(name="test").id
    return api.beta.deployments.create(**{"name": "Nightly", "initial_events": [message("go")], **more})


def runs(api, **filters):
    return list(api.beta.deployment_runs.list(**filters))


def pass_next_run(api, deployment):
    scheduled_at = api.beta.deployments.retrieve(deployment.id).schedule.upcoming_runs_at[0]
    api.mock.advance_clock(scheduled_at - api.mock.now() + LATEST_DELAY)
    return scheduled_at


def test_a_nightly_run_pauses_on_an_ask_with_nobody_there(api):
    api.mock.scenario({"match": {"message": "go"}, "steps": [{"calls": [{"tool": "bash"}]}]})
    deployment = deploy(api, toolset("always_ask"), schedule=cron(), metadata={"team": "a"})
    with webhooks(api) as sent:
        scheduled_at = pass_next_run(api, deployment)
        (run,) = runs(api)
        kinds = [(data.type, data.id) for data in sent("deployment")]
    assert kinds == [("deployment_run.started", run.id), ("deployment_run.succeeded", run.id)]
    assert run.trigger_context.scheduled_at == scheduled_at
    assert timedelta(seconds=5) <= run.created_at - scheduled_at <= LATEST_DELAY
    assert api.beta.deployments.retrieve(deployment.id).schedule.last_run_at == run.created_at

    (session,) = api.beta.sessions.list(deployment_id=deployment.id)
    assert (session.id, session.title, session.metadata) == (run.session_id, "Nightly", {})
    (asked,) = api.mock.wait_for("pause")["calls"]
    assert api.rules() == ["unanswered_call"] and deployment.id in api.messages("unanswered_call")[0]
    api.beta.sessions.events.send(session.id, events=[confirm(asked["event_id"])])
    assert api.mock.wait_for("ending")["stop_reason"] == {"type": "end_turn"} and api.rules() == []


def test_a_year_of_nights_follows_both_changes_of_summer_time(api):
    zone = ZoneInfo("Europe/Berlin")
    deployment = deploy(api, schedule=cron("30 2 * 3,10 *", "Europe/Berlin"))
    year = api.mock.now().year + 1
    for _ in range(2):
        api.mock.advance_clock(timedelta(days=366))
    local = [run.trigger_context.scheduled_at.astimezone(zone) for run in runs(api, deployment_id=deployment.id)]
    months = [time.month for time in local if time.year == year]
    assert (months.count(3), months.count(10)) == (30, 32)
    assert {(time.hour, time.minute) for time in local} == {(2, 30)}


def test_an_advance_that_would_start_too_many_runs_is_refused_and_changes_nothing(api):
    deployment = deploy(api, schedule=cron("* * * * *"))
    before = api.mock.now()
    with pytest.raises(MockError, match="more than 1000 scheduled runs"):
        api.mock.advance_clock(timedelta(days=365))
    assert api.mock.now() - before < timedelta(minutes=1)
    api.mock.advance_clock(timedelta(minutes=999))
    api.beta.deployments.pause(deployment.id)
    times = [run.trigger_context.scheduled_at for run in runs(api, limit=1000)]
    assert len(times) >= 998 and times[0] - times[-1] == timedelta(minutes=len(times) - 1)
    api.mock.advance_clock(timedelta(days=365))
    assert len(runs(api, limit=1000)) == len(times)


def test_pausing_stops_only_the_schedule_and_archiving_is_final(api):
    deployments = api.beta.deployments
    with webhooks(api) as sent:
        deployment = deploy(api, schedule=cron())
        paused = deployments.pause(deployment.id)
        assert (paused.status, paused.paused_reason.type, len(paused.schedule.upcoming_runs_at)) == (
            "paused",
            "manual",
            5,
        )
        assert deployments.list(status="paused").data == [paused] and deployments.list(status="active").data == []
        pass_next_run(api, deployment)
        manual = deployments.run(deployment.id)
        assert deployments.unpause(deployment.id).schedule.last_run_at is None
        assert runs(api) == [manual] == [api.beta.deployment_runs.retrieve(manual.id)]
        pass_next_run(api, deployment)
        assert len(runs(api, trigger_type="schedule", created_at_gt=manual.created_at)) == 1
        deployments.update(deployment.id, name="Daily")
        deployments.pause(deployment.id)
        api.beta.agents.archive(deployment.agent.id)
        kinds = [data.type.split(".")[1] for data in sent("deployment.")]
    assert kinds == ["created", "paused", "unpaused", "updated", "paused", "archived"]
    archived = deployments.archive(deployment.id)
    assert (archived.status, archived.paused_reason, archived.schedule.upcoming_runs_at) == ("active", None, [])
    assert deployments.list(include_archived=True, agent_id=deployment.agent.id).data == [archived]
    for change in [deployments.run, deployments.pause, deployments.unpause, deployments.update]:
        with refused(400, "archived"):
            change(deployment.id)
    with refused(400, "cannot be combined"):
        deployments.list(status="active", include_archived=True)
    with refused(400, "Invalid deployment ID"):
        runs(api, deployment_id="nope")
    assert runs(api, deployment_id=absent(deployment.id)) == []


@pytest.mark.parametrize(
    "error",
    [
        "environment_archived",
        "environment_not_found",
        "vault_archived",
        "vault_not_found",
        "file_not_found",
        "memory_store_archived",
        "session_resource_not_found",
        "skill_not_found",
        "agent_archived",
        "mcp_egress_blocked",
        "session_creation_rejected",
    ],
)
def test_a_scheduled_run_that_fails_pauses_its_deployment(api, error):
    beta, helper = api.beta, api.agent().id
    environment, vault = beta.environments.create(name="test").id, beta.vaults.create(display_name="v").id
    file, store = beta.files.upload(file=("a.txt", b"x")).id, beta.memory_stores.create(name="s").id
    skill = beta.skills.create(files=[("notes/SKILL.md", b"---\ndescription: d\n---\n")]).id
    agent = api.agent(
        toolset(),
        mcp_toolset(),
        skills=[{"type": "custom", "skill_id": skill}],
        multiagent={"type": "coordinator", "agents": [helper]},
    )
    resources = [{"type": "file", "file_id": file}, {"type": "memory_store", "memory_store_id": store}]
    deployment = deploy(
        api, agent=agent.id, environment_id=environment, vault_ids=[vault], resources=resources, schedule=cron()
    )
    limited = {"type": "cloud", "networking": {"type": "limited"}}
    {
        "environment_archived": lambda: beta.environments.archive(environment),
        "environment_not_found": lambda: beta.environments.delete(environment),
        "vault_archived": lambda: beta.vaults.archive(vault),
        "vault_not_found": lambda: beta.vaults.delete(vault),
        "file_not_found": lambda: beta.files.delete(file),
        "memory_store_archived": lambda: beta.memory_stores.archive(store),
        "session_resource_not_found": lambda: beta.memory_stores.delete(store),
        "skill_not_found": lambda: beta.skills.delete(skill),
        "agent_archived": lambda: beta.agents.archive(helper),
        "mcp_egress_blocked": lambda: beta.environments.update(environment, config=limited),
        # An agent with no read tool cannot have a file.
        "session_creation_rejected": lambda: beta.deployments.update(deployment.id, agent=helper),
    }[error]()
    manual = beta.deployments.run(deployment.id)
    assert (manual.error.type, manual.session_id) == (f"{error}_error", None)
    assert beta.deployments.update(deployment.id, name="Still editable").status == "active"

    with webhooks(api) as sent:
        for _ in range(2):
            pass_next_run(api, deployment)
        kinds, reason = [data.type for data in sent()], beta.deployments.retrieve(deployment.id).paused_reason
    failure = ["deployment_run.started", "deployment_run.failed"]
    if error == "session_creation_rejected":
        assert (kinds, reason) == (failure * 2, None)
    else:
        assert (kinds, reason.error.type) == ([*failure, "deployment.paused"], manual.error.type)
    assert runs(api, has_error=False) == [] and beta.sessions.list().data == []


def test_what_a_deployment_keeps_and_passes_on(api):
    budget = {"type": "limit", "max_list_cost": {"amount": "500", "currency": "USD"}}
    events = [message(call()), {"type": "system.message", "content": [{"type": "text", "text": "Be brief"}]}]
    resources = [{**REPOSITORY, "mount_path": "code", "authorization_token": "hunter2"}]
    deployment = deploy(api, toolset(), budget=budget, initial_events=events, resources=resources, schedule=cron())
    assert deployment.resources[0].to_dict() == {**REPOSITORY, "mount_path": "code"}
    api.beta.agents.update(deployment.agent.id, name="Newer")
    session = api.beta.sessions.retrieve(api.beta.deployments.run(deployment.id).session_id)
    assert (session.agent.version, session.budget, session.deployment_id) == (1, deployment.budget, deployment.id)
    assert api.mock.decisions(session.id)[0]["state"] == "ran" and "hunter2" not in str(api.mock.requests())

    updated = api.beta.deployments.update(deployment.id, agent=deployment.agent.id, budget=None, schedule=None)
    assert (updated.agent.version, updated.schedule) == (2, None) and "budget" not in updated.model_fields_set
    api.mock.advance_clock(timedelta(days=2))
    assert len(runs(api)) == 1 and api.rules() == []


def test_a_bad_deployment_is_refused_and_nothing_is_stored(api):
    hosted = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    for status, words, fields in [
        (400, 'the hour field "25"', {"schedule": cron("0 25 * * *")}),
        (400, "not an IANA time zone", {"schedule": cron(timezone="Mars/Base")}),
        (400, "initial_events", {"initial_events": []}),
        (400, "archived", {"agent": api.beta.agents.archive(api.agent().id).id}),
        (404, "not found", {"environment_id": absent(hosted)}),
        (400, "only memory stores", {"environment_id": hosted, "resources": [REPOSITORY]}),
        (400, "overlaps", {"resources": [REPOSITORY] * 2}),
        (400, "async tools", {"agent": api.agent(model="claude-haiku-4-5").id, "async_tools": {"type": "enabled"}}),
    ]:
        with refused(status, words):
            deploy(api, **fields)
    assert api.beta.deployments.list(include_archived=True).data == []


def test_a_schedule_outlasts_a_reset_to_a_checkpoint(api):
    deployment = deploy(api, schedule=cron())
    api.mock.control("POST", "checkpoint")
    for _ in range(2):
        pass_next_run(api, deployment)
        assert len(runs(api)) == 1
        api.mock.reset()
