about: A call that runs by itself and takes no answer.
basis: observed
steps:
  - calls:
      - {role: allowed, tool: read, input: {file_path: /workspace/README.md}}
