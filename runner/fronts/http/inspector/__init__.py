"""A read-only page that shows calls."""

from runner.fronts.http.inspector.endpoints import routes

__all__ = ["routes"]
