type: agent_toolset_20260401
configs:
  - {name: bash, permission_policy: {type: always_ask}}
