about: The auto policy denies a call, which takes no answer.
basis: documented
steps:
  - calls:
      - {role: auto, tool: write, input: {file_path: /workspace/notes.md, content: Hello}, auto: deny}
