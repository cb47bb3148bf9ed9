about: An allowed call waits for the worker's result.
basis: observed
group: workers
environment: Contract Workers
steps:
  - calls:
      - {role: [worker, allowed], tool: glob}
