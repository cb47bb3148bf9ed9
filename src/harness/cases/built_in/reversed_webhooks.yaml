about: "Webhooks come out of order: the idle first, and then the start of the run."
basis: documented
group: webhooks
settings: {reversed_webhooks: true}
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
