about: One step has an ask, an allowed call and a custom call.
basis: observed
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
      - {tool: read, input: {file_path: /workspace/README.md}}
      - {tool: lookup_order, input: {order_id: A-17}}
