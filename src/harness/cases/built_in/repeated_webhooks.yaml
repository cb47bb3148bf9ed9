about: Each webhook comes twice, while an answer has yet to take effect.
basis: documented
group: webhooks
settings: {duplicate_webhooks: true, unblock_delay_ms: 300}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
