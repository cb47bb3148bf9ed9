about: The auto policy reaches no verdict and asks.
basis: documented
steps:
  - calls:
      - {role: auto, tool: write, input: {file_path: /workspace/notes.md, content: Hello}, auto: ask}
