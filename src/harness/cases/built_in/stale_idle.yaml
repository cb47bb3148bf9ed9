about: After a batch of answers, one more idle names the answered calls. Then the turn goes on.
fix: An idle with requires_action is never the end, even if all its calls are answered. Skip those, and read on.
basis: observed
settings: {stale_idles: true}
steps:
  - calls:
      - {tool: bash, input: {command: make lint}}
      - {tool: bash, input: {command: make test}}
  - calls:
      - {tool: bash, input: {command: make deploy}}
