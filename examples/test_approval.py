import anthropic


def test_a_shell_command_waits_for_approval(agents_mock):  # the fixture points the SDK at the mock
    deploy = {"tool": "bash", "input": {"command": "make deploy"}, "expect": "deny"}
    agents_mock.scenario({"steps": [{"calls": [deploy]}]})
    beta = anthropic.Anthropic().beta
    tools = [{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}]
    agent = beta.agents.create(name="Ops", model="claude-opus-5-5", tools=tools)
    session = beta.sessions.create(agent=agent.id, environment_id=beta.environments.create(name="test").id)
    events = beta.sessions.events

    events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": "Deploy"}]}])
    call = events.list(session.id).data[-1].stop_reason.event_ids[0]
    events.send(session.id, events=[{"type": "user.tool_confirmation", "tool_use_id": call, "result": "deny"}])
    assert events.list(session.id).data[-1].stop_reason.type == "end_turn"
