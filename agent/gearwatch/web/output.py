"""The output that keeps the latest messages for the page, and runs its server."""

from functools import partial

from gearwatch.config.machine import MachineConfig
from gearwatch.config.web import WebConfig
from gearwatch.outputs.base import Context, Message, Output
from gearwatch.web.board import Board
from gearwatch.web.routes import Routes
from gearwatch.web.server import Server


class WebOutput(Output):
    """Nothing that goes wrong with it stops the verdicts."""

    def __init__(self, context: Context) -> None:
        self._context, self._config, self._board = context, context.config, Board()
        self._server: Server | None = None
        self._settings: WebConfig | None = None

    def open(self) -> None:
        """The server starts in `configure`."""

    def configure(self, config: MachineConfig) -> None:
        assert config.web
        before, self._config = self._config.sensors, config
        # What one device said must not be shown for another that takes its name.
        self._board.keep_only(
            [n for n, e in config.sensors.items() if n in before and e.source == before[n].source]
        )
        token = config.web.read_token()
        if config.web != self._settings:
            self.close()
            self._settings = config.web
            routes = Routes(self._context, self._board, lambda: self._config)
            self._server = Server(config.web, partial(routes.app, config.web.names, token))

    def publish(self, message: Message) -> None:
        self._board.pin(message)

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._server = self._settings = None

    @property
    def problem(self) -> str | None:
        return self._server.problem if self._server else None
