about: After a batch of answers, one more idle names the answered calls. Then the turn goes on.
basis: observed
settings: {stale_idles: true}
steps:
  - calls:
      - {role: waits, tool: bash, input: {command: make lint}}
      - {role: waits, tool: bash, input: {command: make test}}
  - calls:
      - {role: waits, tool: bash, input: {command: make deploy}}
