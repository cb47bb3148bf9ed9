about: Each webhook comes twice, while an answer has yet to take effect.
fix: A webhook says only that something happened. Read the history to learn what is due now, and answer each call once.
basis: documented
group: webhooks
settings: {duplicate_webhooks: true, unblock_delay_ms: 300}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
