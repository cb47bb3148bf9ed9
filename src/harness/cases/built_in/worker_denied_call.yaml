about: The auto policy denies a call, which the worker must not run.
basis: documented
group: workers
environment: Contract Workers
forbids: [invalid_request]
steps:
  - calls:
      - {role: [worker, auto], tool: write, auto: deny}
      - {role: [worker, allowed], tool: glob}
