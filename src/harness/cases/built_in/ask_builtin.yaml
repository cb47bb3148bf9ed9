about: A built-in tool asks for a confirmation.
basis: observed
steps:
  - calls:
      - {role: [builtin, ask], tool: bash, input: {command: make deploy}}
