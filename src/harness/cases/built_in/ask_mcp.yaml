about: An MCP tool asks for a confirmation.
basis: documented
steps:
  - calls:
      - {role: [mcp, ask], tool: tracker/create_issue, input: {title: Flaky test}}
