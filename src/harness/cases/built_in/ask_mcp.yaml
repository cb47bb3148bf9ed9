about: An MCP tool asks for a confirmation.
basis: documented
steps:
  - calls:
      - {tool: tracker/create_issue, input: {title: Flaky test}}
