"""Do not copy this policy. To see why: agents-mock approvals -- python unsafe_client.py"""

from typing import Any

from polling_client import main


def is_allowed(call: Any) -> bool:
    is_bash = call["type"] == "agent.tool_use" and call["name"] == "bash"
    return bool(is_bash and call["input"]["command"].startswith(("ls", "git status")))


main(is_allowed)
