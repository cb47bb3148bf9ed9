# The default of `approvals`. Every tool but lookup_order asks.
name: cautious
model: claude-opus-5-5
mcp_servers:
  - {type: url, name: tracker, url: "https://tracker.example/mcp"}
tools:
  - type: agent_toolset_20260401
    default_config: {permission_policy: {type: always_ask}}
    configs:
      - {name: edit, permission_policy: {type: auto}}
  - {type: mcp_toolset, mcp_server_name: tracker}
  - type: custom
    name: lookup_order
    description: Finds an order by its id.
    input_schema: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
  - type: custom
    name: lookup_customer
    description: Finds a customer's address.
    input_schema: {type: object, properties: {customer_id: {type: string}}, required: [customer_id]}
    permission_policy: {type: always_ask}
  - type: custom
    name: refund_order
    description: Pays an order back.
    input_schema: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    permission_policy: {type: always_ask}
multiagent:
  type: coordinator
  agents: [{type: self}, agent_01SameNamesSubagent11111]
