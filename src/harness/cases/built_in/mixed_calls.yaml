about: One step has an ask, an allowed call and a custom call.
basis: observed
steps:
  - calls:
      - {role: ask, tool: bash, input: {command: make deploy}}
      - {role: allowed, tool: read, input: {file_path: /workspace/README.md}}
      - {role: custom, tool: lookup_order, input: {order_id: A-17}}
