about: After the connection drops, the history comes one event a page.
basis: documented
settings: {page_size: 1}
# A client that polls reads the pages with no cut.
faults:
  - {on: {event: span.model_request_start}, do: cut_stream, optional: true}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
