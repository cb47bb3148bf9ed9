- on: {request: GET /v1/organizations/**}
  reply: {status: 200, headers: {x-page: 1}, body: {data: [stubbed]}}
