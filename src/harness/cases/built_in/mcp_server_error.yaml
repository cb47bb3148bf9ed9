about: An MCP server fails as the turn starts, and the turn goes on without it.
basis: observed
# So that a client that leaves early has not been sent the ending already.
settings: {step_delay_ms: 200}
steps:
  - error: {role: mcp, type: mcp_connection_failed_error, retry: exhausted}
    calls:
      - {role: any, tool: bash, input: {command: make deploy}}
