about: A custom tool waits for its result.
basis: observed
steps:
  - calls:
      - {role: custom, tool: lookup_order, input: {order_id: A-17}}
