about: Two steps ask, one after the other.
basis: documented
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
  - calls:
      - {tool: bash, input: {command: make verify}}
