name: ask_builtin--cut_stream-session_status_running-1
about: The connection drops after the 1st session.status_running.
fix: >-
  Each time that a stream ends before the turn does, open another, and then list
  the history.
agent: Contract Agent
environment: Contract
settings:
  start_grace_ms: 1000
faults:
- do: cut_stream
  "on":
    event: session.status_running
steps:
- calls:
  - input:
      command: make deploy
    tool: bash
