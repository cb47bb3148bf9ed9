about: An answer to a later call is not processed until the earlier calls are answered.
fix: Answer every waiting call once, without waiting for one answer to take effect before the next.
basis: observed
settings: {ordered_answers: true}
steps:
  - calls:
      - {tool: lookup_order, input: {order_id: A-17}}
      - {tool: bash, input: {command: make deploy}}
      - {tool: lookup_order, input: {order_id: B-4}}
