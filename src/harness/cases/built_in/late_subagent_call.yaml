about: A subagent's idle comes before the call that it names.
fix: Keep an id that you do not know yet, and answer it when its call arrives.
basis: observed
settings: {late_subagent_calls: true, start_grace_ms: 0}
steps:
  - delegate:
      - agent: Contract Helper
        message: Please run make test.
        steps:
          - calls:
              - {tool: bash, input: {command: make test}}
