about: A call asks, and then waits for the worker.
fix: Run a call that asks only once a user.tool_confirmation has allowed it, and then send its result.
basis: documented
group: workers
environment: Contract Workers
steps:
  - calls:
      - {tool: bash, input: {command: echo approved}}
