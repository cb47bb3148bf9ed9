- name: transcript, prompt 1
  match:
    prompt: 1
    message: Please deploy
  steps:
  - say: Checking first.
    calls:
    - tool: read
      input:
        file_path: notes.txt
      result: All is ready.
    usage:
      input_tokens: 100
      output_tokens: 20
  - error:
      type: unknown_error
      message: The model request failed.
      retry: retrying
    usage:
      input_tokens: 0
      output_tokens: 0
  - calls:
    - tool: bash
      input:
        command: make deploy
    usage:
      input_tokens: 100
      output_tokens: 20
  - delegate:
    - agent: Clerk
      thread: Clerk 1
      message: Note the refusal.
      steps:
      - say: Noted.
    usage:
      input_tokens: 100
      output_tokens: 20
  - waits_for:
    - Clerk 1
    say: I will not deploy.
    stop:
      details:
        category: null
        explanation: null
        type: refusal
      type: refusal
    usage:
      input_tokens: 100
      output_tokens: 20
