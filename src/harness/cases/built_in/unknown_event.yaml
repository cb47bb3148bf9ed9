about: An event of a type that no SDK knows comes before an ask.
basis: documented
steps:
  - emit: {type: session.future_notice, note: Skip what you do not know.}
    calls:
      - {tool: bash, input: {command: make deploy}}
