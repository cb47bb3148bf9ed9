"""Prints a session and its events as JSON Lines: python export.py SESSION_ID > incident.jsonl"""

import sys

import anthropic

sessions = anthropic.Anthropic().beta.sessions
print(sessions.retrieve(sys.argv[1]).to_json(indent=None))
for event in sessions.events.list(sys.argv[1]):
    print(event.to_json(indent=None))
