about: A grader asks for a revision, and the revision makes a call.
basis: documented
# So that a client that leaves early has not been sent the ending already.
settings: {step_delay_ms: 200}
# The grader's events are written out, so that the client need not define an outcome.
scenarios:
  - steps:
      - say: Here is a draft.
      - calls:
          - {role: any, tool: bash, input: {command: make totals}}
      - say: I added the totals.
      - say: The work is done.
    insert:
      - after: span.model_request_end
        nth: 1
        event:
          type: span.outcome_evaluation_start
          id: sevt_01ContractGrading1111111
          iteration: 0
          outcome_id: outc_01ContractGrading1111111
      - event:
          type: span.outcome_evaluation_end
          iteration: 0
          outcome_id: outc_01ContractGrading1111111
          outcome_evaluation_start_id: sevt_01ContractGrading1111111
          result: needs_revision
          explanation: The totals are missing.
          usage: {input_tokens: 100, output_tokens: 20, cache_creation_input_tokens: 0, cache_read_input_tokens: 0}
      - after: span.model_request_end
        nth: 2
        event:
          type: span.outcome_evaluation_start
          id: sevt_01ContractGrading1111112
          iteration: 1
          outcome_id: outc_01ContractGrading1111111
      - event:
          type: span.outcome_evaluation_end
          iteration: 1
          outcome_id: outc_01ContractGrading1111111
          outcome_evaluation_start_id: sevt_01ContractGrading1111112
          result: satisfied
          explanation: It is complete.
          usage: {input_tokens: 100, output_tokens: 20, cache_creation_input_tokens: 0, cache_read_input_tokens: 0}
