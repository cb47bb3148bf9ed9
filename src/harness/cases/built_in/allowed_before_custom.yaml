about: An allowed call comes ahead of a custom one, so the session goes idle, runs, and goes idle again with the same id.
basis: observed
steps:
  - calls:
      - {role: allowed, tool: read, input: {file_path: /workspace/README.md}}
      - {role: custom, tool: lookup_order, input: {order_id: A-17}}
