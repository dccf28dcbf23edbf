"""An aiohttp server on a thread of its own, with a bound on what its clients can take."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from gearwatch.config.web import WebConfig

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 128
_BACKLOG = 64
_SEND_BUFFER_BYTES = 2**16
_IDLE_S = 20
_RETRY_S = 1.0
_CLOSED_S = 0.5
# aiohttp quotes a malformed request, which may hold the token.
_UNHEARD = logging.Logger("aiohttp", logging.CRITICAL + 1)


def listening_socket(config: WebConfig) -> socket.socket:
    """Raises an OSError whose text is for the user."""
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server(
            (config.host, config.port), family=family, dualstack_ipv6=config.host == "::"
        )
    except (OSError, ValueError) as error:
        cause = os.strerror(number) if (number := getattr(error, "errno", None)) else error
        raise OSError(f"cannot listen on {config.address}: {cause}") from error


class Server:
    """It keeps trying for its port: at boot the address may not exist yet."""

    def __init__(self, config: WebConfig, make_app: Callable[[], web.Application]) -> None:
        self.problem: str | None = None
        self._config, self._make_app = config, make_app
        self._loop, self._is_closing = asyncio.new_event_loop(), asyncio.Event()
        self._socket = self._try_to_listen()
        self._thread = threading.Thread(target=self._run, name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with suppress(RuntimeError):  # the loop has ended already
            self._loop.call_soon_threadsafe(self._is_closing.set)
        self._thread.join(_CLOSED_S)

    def _try_to_listen(self) -> socket.socket | None:
        try:
            listener = listening_socket(self._config)
        except OSError as error:
            if self.problem != str(error):
                log.error("there is no page: %s", error)
            self.problem = str(error)
            return None
        # Connections inherit it. By itself the kernel would keep megabytes for each stuck one.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        log.info("the page is at http://%s/", self._config.address)
        self.problem = None
        return listener

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        except Exception as error:
            log.exception("the page's server failed")
            self.problem = f"the page's server failed: {error!r}"
        finally:
            if self._socket:
                self._socket.close()
            self._loop.close()

    async def _serve(self) -> None:
        while not self._socket:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._is_closing.wait(), _RETRY_S)
                return
            self._socket = self._try_to_listen()
        runner = web.AppRunner(
            self._make_app(),
            access_log=None,
            logger=_UNHEARD,
            handler_cancellation=True,
            keepalive_timeout=_IDLE_S,
            shutdown_timeout=0.05,
        )
        await runner.setup()
        server = runner.server
        assert server

        def accept() -> web.RequestHandler:
            self._loop.call_later(0, _hang_up, server, MAX_CONNECTIONS)
            return server()

        listener = await self._loop.create_server(accept, sock=self._socket, backlog=_BACKLOG)
        await self._is_closing.wait()
        listener.close()
        _hang_up(server, 0)
        await runner.cleanup()


def _hang_up(server: web.Server, keep_count: int) -> None:
    """On the oldest, so that stuck clients cannot lock others out. A browser just reconnects."""
    for connection in server.connections[: -keep_count or None]:
        if connection.transport:
            connection.transport.abort()
