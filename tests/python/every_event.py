"""A session whose history gets an event of every type."""

from support import INTERRUPT, confirm, custom, custom_result, mcp_toolset, message, toolset, waiting


def new_session(api):
    calls = [{"tool": tool, "auto": "ask"} for tool in ["bash", "hub/list", "lookup"]]
    steps = [
        {"error": {"type": "mcp_connection_failed_error", "retry": "retrying"}, "think": True, "calls": calls},
        {"say": "Over to you", "delegate": [{"agent": "Child", "message": "hi"}]},
    ]
    spending = {"agent": "Child", "steps": [{"stop": "budget_reached"}]}
    workflow = {"phases": [{"name": "One", "agents": [spending]}], "error": {}}
    api.mock.scenario(
        [
            {"match": {"message": "work"}, "steps": steps},
            {"match": {"message": "plan"}, "steps": [{"compact": True, "workflow": workflow}]},
            {"match": {"message": "refuse"}, "steps": [{"stop": "refusal"}]},
            {"match": {"message": "die"}, "steps": [{"error": {"retry": "terminal"}}]},
        ]
    )
    agent = api.agent(toolset("auto"), mcp_toolset(), custom(), multiagent={"type": "multiagent_20261001"})
    environment = api.beta.environments.create(name="own", config={"type": "self_hosted"}).id
    budget = {"type": "limit", "max_list_cost": {"amount": "900", "currency": "USD"}}
    return api.session(agent=agent.id, environment_id=environment, budget=budget, stream=False)


def play(session):
    """Gives the response to one of its sends."""
    api, path = session.api, f"/v1/sessions/{session.id}/events"
    session.send("work")
    bash, mcp, lookup = waiting(session.history())
    system = {"type": "system.message", "content": [{"type": "text", "text": "Be brief"}]}
    sent = api.http.post(path, json={"events": [confirm(bash), confirm(mcp), custom_result(lookup), system]})
    worker = {"x-api-key": api.mock.environment_key(session.created.environment_id)}
    api.http.post(path, json={"events": [{"type": "user.tool_result", "tool_use_id": bash}]}, headers=worker)
    session.send({"type": "user.define_outcome", "description": "d", "rubric": {"type": "text", "content": "r"}})
    session.send(INTERRUPT, message("refuse"))
    session.send('@call web_search {"query": "x"}')
    session.send("plan")
    api.beta.sessions.update(session.id, budget=None)
    api.beta.sessions.update(session.id, title="New", agent={"tools": [], "mcp_servers": []})
    api.beta.sessions.threads.archive(api.beta.sessions.threads.list(session.id).data[1].id, session_id=session.id)
    session.send("die")
    return sent.json()
