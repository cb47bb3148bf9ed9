about: Asks come with an evaluation type and a reason code that no SDK knows.
basis: documented
settings: {future_values: true}
steps:
  - calls:
      - {role: ask, tool: write, input: {file_path: /workspace/notes.md, content: Hello}}
      - {role: ask, tool: bash, input: {command: make deploy}}
