name: Contract Agent
model: claude-opus-5-5
mcp_servers:
  - {type: url, name: tracker, url: "https://tracker.example/mcp"}
tools:
  - type: agent_toolset_20260401
    configs:
      - {name: bash, permission_policy: {type: always_ask}}
      - {name: write, permission_policy: {type: auto}}
      - {name: web_search, enabled: false}
  - {type: mcp_toolset, mcp_server_name: tracker}
  - type: custom
    name: lookup_order
    description: Finds an order by its id.
    input_schema: {type: object, properties: {order_id: {type: string}}}
multiagent:
  type: coordinator
  agents: [agent_01ContractSubagent111111]
