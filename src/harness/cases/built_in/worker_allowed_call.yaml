about: An allowed call waits for the worker's result.
fix: In a self-hosted session every sandbox call waits for user.tool_result, sent with the environment key.
basis: observed
group: workers
environment: Contract Workers
steps:
  - calls:
      - {tool: glob, input: {pattern: "*.md"}}
