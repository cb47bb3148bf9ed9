about: An event of a type that no SDK knows comes before a call.
basis: documented
steps:
  - emit: {type: session.future_notice, note: Skip what you do not know.}
    calls:
      - {role: any, tool: bash, input: {command: make deploy}}
