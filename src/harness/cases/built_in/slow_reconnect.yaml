about: The connection drops, and the turn ends while the next stream is still being opened.
basis: documented
settings: {step_delay_ms: 350}
faults:
  - {on: {event: span.model_request_start}, do: cut_stream}
  - {on: {request: GET /v1/sessions/*/events/stream}, do: {delay_ms: 400}, skip: 1, optional: true}
steps:
  - say: Hello.
