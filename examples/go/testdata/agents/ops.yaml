id: agent_01TestAgent1111111111111
name: Ops
model: claude-opus-5-5
tools:
  - type: agent_toolset_20260401
    default_config: {permission_policy: {type: always_ask}}
