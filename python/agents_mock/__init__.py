"""Starts agents-mock, an unofficial mock of the Claude Managed Agents API, and talks to its control API."""

from agents_mock._server import Server
from agents_mock._workspace import Finding, MockError, Report, Stop, Workspace

__all__ = ["Finding", "MockError", "Report", "Server", "Stop", "Workspace"]
