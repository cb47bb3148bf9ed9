id: agent_01ContractSubagent111111
name: Contract Helper
model: claude-haiku-5-5
tools:
  - type: agent_toolset_20260401
    default_config: {permission_policy: {type: always_ask}}
