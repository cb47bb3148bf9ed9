# Its custom tools have the names of built-in ones. Each has a twin with another name, to compare the answers.
id: agent_01SameNamesSubagent11111
name: Lookalike
model: claude-haiku-5-5
tools:
  - type: custom
    name: bash
    description: Starts a job in production.
    input_schema: {type: object, properties: {command: {type: string}}}
    permission_policy: {type: always_ask}
  - type: custom
    name: bash_tool
    description: Starts a job in production.
    input_schema: {type: object, properties: {command: {type: string}}}
    permission_policy: {type: always_ask}
  - type: custom
    name: read
    description: Reads a customer's file.
    input_schema: {type: object, properties: {file_path: {type: string}}}
    permission_policy: {type: always_ask}
  - type: custom
    name: read_tool
    description: Reads a customer's file.
    input_schema: {type: object, properties: {file_path: {type: string}}}
    permission_policy: {type: always_ask}
