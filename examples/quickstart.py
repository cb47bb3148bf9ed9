from typing import Literal

import anthropic

client = anthropic.Anthropic()  # reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
agent = client.beta.agents.create(
    name="Ops",
    model="claude-opus-5-5",
    tools=[{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": "always_ask"}}}],
)
environment = client.beta.environments.create(name="test")
session = client.beta.sessions.create(agent=agent.id, environment_id=environment.id)
events = client.beta.sessions.events

with events.stream(session.id) as stream:
    text = '@call bash {"command": "ls"}'  # the call that the model attempts
    events.send(session.id, events=[{"type": "user.message", "content": [{"type": "text", "text": text}]}])
    safe = {}
    for event in stream:
        if event.type == "agent.tool_use":
            safe[event.id] = event.name == "bash" and event.input.get("command") in ("ls", "pwd")
        if event.type == "session.status_idle":
            print(event.stop_reason.type)
            if event.stop_reason.type != "requires_action":
                break
            call = event.stop_reason.event_ids[0]
            result: Literal["allow", "deny"] = "allow" if safe.get(call) else "deny"
            events.send(session.id, events=[{"type": "user.tool_confirmation", "tool_use_id": call, "result": result}])
