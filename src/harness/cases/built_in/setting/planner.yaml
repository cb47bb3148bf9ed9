name: Contract Planner
model: claude-opus-5-5
tools:
  - type: agent_toolset_20260401
    configs:
      - {name: bash, permission_policy: {type: always_ask}}
multiagent:
  type: multiagent_20261001
