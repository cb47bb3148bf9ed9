"""Starts agents-mock, an unofficial mock of the Claude Managed Agents API, and talks to its control API."""

from agents_mock._cases import Case, Result
from agents_mock._effects import effect
from agents_mock._process import MockError
from agents_mock._server import Server
from agents_mock._workspace import Finding, Report, Stop, Workspace

__all__ = ["Case", "Finding", "MockError", "Report", "Result", "Server", "Stop", "Workspace", "effect"]
