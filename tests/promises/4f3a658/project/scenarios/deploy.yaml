match: {message: deploy}
steps:
  - say: Checking first.
    calls: [{tool: read, input: {file_path: notes.txt}, result: All is ready.}]
  - error: {retry: retrying}
  - calls: [{tool: bash, input: {command: make deploy}, expect: deny}]
    on_denied:
      - delegate: [{agent: Clerk, message: Note the refusal., steps: [{say: Noted.}]}]
      - {say: I will not deploy., stop: refusal}
