about: Webhooks tell of two pauses and of the ending, all as session.status_idled.
basis: documented
group: webhooks
steps:
  - calls:
      - {role: any, tool: bash, input: {command: make deploy}}
  - calls:
      - {role: any, tool: bash, input: {command: make verify}}
