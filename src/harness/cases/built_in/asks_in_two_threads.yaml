about: Two subagents ask at once.
basis: documented
steps:
  - delegate:
      - agent: Contract Helper
        message: Please run make test.
        steps:
          - calls:
              - {tool: bash, input: {command: make test}}
      - agent: Contract Helper
        message: Please run make lint.
        steps:
          - calls:
              - {tool: bash, input: {command: make lint}}
