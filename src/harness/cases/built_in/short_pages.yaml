about: After the connection drops, the history comes one event a page.
basis: documented
settings: {page_size: 1}
faults:
  - {on: {event: span.model_request_start}, do: cut_stream}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
