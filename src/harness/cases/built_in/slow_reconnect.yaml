about: The connection drops, and the turn ends while the next stream is still being opened.
fix: Open the new stream first, and list the history after it. In the other order, events fall between the two.
basis: documented
settings: {step_delay_ms: 350}
faults:
  - {on: {event: span.model_request_start}, do: cut_stream}
  - {on: {request: GET /v1/sessions/*/events/stream}, do: {delay_ms: 400}, skip: 1}
steps:
  - say: Hello.
