about: Three calls ask at once. After a partial answer, the idle repeats with the rest.
basis: documented
steps:
  - calls:
      - {tool: bash, input: {command: make lint}}
      - {tool: bash, input: {command: make test}}
      - {tool: bash, input: {command: make docs}}
