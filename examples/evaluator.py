"""A judge for `auto`. Run it, then: agents-mock --evaluator-url http://127.0.0.1:8765"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Judge(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["content-length"])))
        verdict = "deny" if "production" in json.dumps(call["input"]) else None  # None passes
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"verdict": verdict, "reason_code": "touches_production"}).encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Judge)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
