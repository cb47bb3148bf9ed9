about: Each webhook comes half a second late.
basis: documented
group: webhooks
settings: {webhook_delay_ms: 500}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
