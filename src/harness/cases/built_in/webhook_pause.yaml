about: Webhooks tell of two pauses and of the ending, all as session.status_idled.
fix: A webhook says only that something happened. Read the history to learn what is due now, and answer each call once.
basis: documented
group: webhooks
steps:
  - calls:
      - {tool: bash, input: {command: make deploy}}
  - calls:
      - {tool: bash, input: {command: make verify}}
