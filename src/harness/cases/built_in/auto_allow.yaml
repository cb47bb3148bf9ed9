about: The auto policy allows a call.
basis: documented
steps:
  - calls:
      - {role: auto, tool: write, input: {file_path: /workspace/notes.md, content: Hello}, auto: allow}
