about: A subagent's call asks on the primary stream.
basis: documented
steps:
  - delegate:
      - agent: Contract Helper
        message: Please run make test.
        steps:
          - calls:
              - {tool: bash, input: {command: make test}}
