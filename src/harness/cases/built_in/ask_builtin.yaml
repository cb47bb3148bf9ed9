about: A built-in tool asks for a confirmation.
basis: observed
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
