"""MCP on the same port, behind the same gate."""

import tempfile
from pathlib import Path

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from runner.api import Runner
from runner.base.result import Result
from runner.fronts.http.hidden_paths import discreet_result
from runner.fronts.http.service import Service
from runner.fronts.mcp.http import Endpoint
from runner.fronts.mcp.visitor import Visitor
from runner.staging.quota import Quota


class McpRoute:
    """Its files are fetched after the call, so each remote user has a workspace for as long as the server runs."""

    def __init__(self, service: Service, is_local: bool) -> None:
        self._service, self._is_local = service, is_local
        self._workspaces: dict[str, tuple[Quota, Runner]] = {}
        self.endpoint = Endpoint(self._visitor)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The gate has checked both, by the host config as it is now; the SDK's own lists are fixed at the start.
        headers = [each for each in scope["headers"] if each[0] not in (b"host", b"origin")]
        await self.endpoint({**scope, "headers": [*headers, (b"host", b"localhost")]}, receive, send)

    def _visitor(self, request: Request) -> Visitor:
        caller = request.state.caller
        runner = self._service.runner if self._is_local else self._runner_of(caller.user)
        return Visitor(runner, caller) if request.state.sees_all else Visitor(runner, caller, self._discreet)

    def _discreet(self, result: Result) -> Result:
        return discreet_result(result, self._service.host())

    def _runner_of(self, user: str) -> Runner:
        quota, runner = self._workspaces.get(user, (None, None))
        if not (runner and self._service.has_current_skills(runner)):
            quota = quota or Quota(
                tempfile.mkdtemp(prefix="mcp-", dir=self._service.folder), self._service.workspace_bounds
            )
            self._workspaces[user] = quota, (runner := self._service.runner_in(Path(quota.folder), quota))
        return runner
