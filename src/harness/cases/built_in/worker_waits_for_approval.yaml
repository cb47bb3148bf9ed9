about: A call asks, and then waits for the worker.
basis: documented
group: workers
environment: Contract Workers
steps:
  - calls:
      - {role: [worker, ask], tool: bash}
