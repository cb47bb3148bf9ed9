about: The denial of a deploy gets 429.
fix: Send the denial again.
agent: Lead
turns: 1
forbids: [send_before_stream]
settings: {stale_idles: true}
faults:
  - {on: {request: POST /v1/sessions/*/events, sends: user.tool_confirmation}, do: {status: 429}}
steps:
  - calls: [{tool: bash, input: {command: make deploy}, expect: deny}]
