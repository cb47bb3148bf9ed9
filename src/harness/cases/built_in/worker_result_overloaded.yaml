about: The worker's result gets 529 twice.
basis: documented
group: workers
environment: Contract Workers
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_result}, do: {status: 529}, times: 2}
steps:
  - calls:
      - {role: [worker, allowed], tool: glob}
