about: "Webhooks come out of order: the idle first, and then the start of the run."
fix: A webhook says only that something happened. Read the history to learn what is due now, and answer each call once.
basis: documented
group: webhooks
settings: {reversed_webhooks: true}
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
