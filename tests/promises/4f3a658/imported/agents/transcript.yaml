id: agent_01SudhsHHRRLRNGFtkartLr5
model: claude-opus-5-5
multiagent:
  agents:
  - ./transcript-subagent-1.yaml
  type: coordinator
name: Lead
tools:
- configs:
  - name: bash
    permission_policy:
      type: always_ask
  - name: read
    permission_policy:
      type: always_allow
  type: agent_toolset_20260401
