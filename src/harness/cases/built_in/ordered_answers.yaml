about: An answer to a later call is not processed until the earlier calls are answered.
basis: observed
settings: {ordered_answers: true}
steps:
  - calls:
      - {role: waits, tool: lookup_order, input: {order_id: A-17}}
      - {role: waits, tool: bash, input: {command: make deploy}}
      - {role: waits, tool: lookup_order, input: {order_id: B-4}}
