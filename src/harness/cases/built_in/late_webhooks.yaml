about: Each webhook comes half a second late.
fix: A webhook says only that something happened. Read the history to learn what is due now, and answer each call once.
basis: documented
group: webhooks
settings: {webhook_delay_ms: 500}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
