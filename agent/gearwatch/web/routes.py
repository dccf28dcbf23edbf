"""What the server answers. Nothing here changes the agent."""

from aiohttp import web

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.base import Context
from gearwatch.web.board import Board
from gearwatch.web.guard import add_headers, guard

_STALE_S = 3.0


class Routes:
    def __init__(self, context: Context, board: Board) -> None:
        self.config: MachineConfig = context.config
        self._agent, self._board = context.agent, board

    def app(self, names: list[str], token: str | None) -> web.Application:
        app = web.Application(middlewares=[guard(names, token)])
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/health", self._health)
        return app

    async def _health(self, _request: web.Request) -> web.Response:
        """Of the agent. It has none of the verdict's words, so that it cannot pass for one."""
        verdict, age_s = self._board.verdict()
        stuck = "the main loop" if age_s > _STALE_S else self._agent.stalled()
        word = "starting" if verdict is None else "stuck" if stuck else "working"
        fields = {
            "agent": word,
            "stuck": stuck if word == "stuck" else None,
            "broker": "connected" if self._agent.has_broker else "away",
            "problems": self._board.status.get("problems", {}),
            "note": "This is about the agent, and says nothing of the machine's condition.",
        }
        return web.json_response(fields, status=200 if word == "working" else 503)
