about: A custom tool's result is applied, but its response is lost.
basis: observed
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.custom_tool_result}, do: lose_response}
steps:
  - calls:
      - {role: custom, tool: lookup_order, input: {order_id: A-17}}
