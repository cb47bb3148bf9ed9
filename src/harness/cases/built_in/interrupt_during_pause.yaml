about: The client interrupts while two calls wait.
basis: documented
group: interrupts
steps:
  - calls:
      - {role: waits, tool: bash, input: {command: make deploy}}
      - {role: waits, tool: lookup_order, input: {order_id: A-17}}
