about: An allowed call comes ahead of a custom one, so the session goes idle, runs, and goes idle again with the same id.
fix: Answer each id once, however many idle events list it.
basis: observed
steps:
  - calls:
      - {tool: read, input: {file_path: /workspace/README.md}}
      - {tool: lookup_order, input: {order_id: A-17}}
