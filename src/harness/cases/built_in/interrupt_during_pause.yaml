about: The client interrupts while two calls wait.
fix: An interrupt is only queued. Read on until the idle event that follows it, and answer none of the calls that it closes.
basis: documented
group: interrupts
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
      - {tool: lookup_order, input: {order_id: A-17}}
