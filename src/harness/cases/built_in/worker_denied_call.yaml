about: The auto policy denies a call, which the worker must not run.
fix: Run a call only if its evaluated_permission is allow, or once a confirmation has allowed it.
basis: documented
group: workers
environment: Contract Workers
forbids: [invalid_request]
steps:
  - calls:
      - {tool: write, input: {file_path: denied.md, content: Hello}, auto: deny}
      - {tool: glob, input: {pattern: "*.md"}}
