# No call of it waits for the client: it has no custom tool, and no policy that can ask.
name: unattended
model: claude-opus-5-5
mcp_servers:
  - {type: url, name: tracker, url: "https://tracker.example/mcp"}
tools:
  - type: agent_toolset_20260401
    configs:
      - {name: web_search, enabled: false}
  - type: mcp_toolset
    mcp_server_name: tracker
    default_config: {permission_policy: {type: always_allow}}
multiagent:
  type: coordinator
  agents: [{type: self}]
