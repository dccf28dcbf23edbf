"""What the server answers. Nothing here changes the agent."""

import asyncio
import re
import time
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path

from aiohttp import hdrs, web

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.base import Context
from gearwatch.payloads import VERDICT_LIFE_S
from gearwatch.store.trends import step_for, trend
from gearwatch.web import live, metrics
from gearwatch.web.board import Board, Fields
from gearwatch.web.captures import Captures
from gearwatch.web.guard import PUBLIC, add_headers, guard
from gearwatch.web.studio import Studio, to_json
from gearwatch_models.errors import GearwatchError

_STATIC = Path(__file__).parent / "static"
# The system's own table of types differs from one device to the next.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_DETAIL_FRESH_S = {"vibration": 0.7, "thermal": 0.1}
_RECORD_FRESH_S = 2.0
_ROW_DELAY_S = 2  # from a row's end until the verdict that closes it
_LONGEST_SPAN_S, _MOST_KEYS, _LISTED_CAPTURES = 366 * 86400, 8, 8


class Routes:
    """For one server."""

    def __init__(self, context: Context, board: Board, config: Callable[[], MachineConfig]) -> None:
        self._agent, self._folder = context.agent, context.state_folder
        self._board, self._config = board, config
        self._captures = Captures(self._folder / "captures")
        # Apart, so that a month's trend does not hold up the waveform.
        self._signals, self._records = Studio("page-signals"), Studio("page-records")
        self._files = {
            path.relative_to(_STATIC).as_posix(): path
            for path in _STATIC.rglob("*")
            if path.suffix in _TYPES
        }

    def app(self, names: list[str], token: str | None) -> web.Application:
        app = web.Application(middlewares=[guard(names, token)])
        app.on_response_prepare.append(add_headers)
        app.on_cleanup.append(self._close)
        app.add_routes(
            [
                web.get("/health", self._health),
                web.get("/metrics", self._metrics),
                web.get("/api/now", self._now),
                web.get("/api/sensor", self._sensor),
                web.get("/api/trend", self._trend),
                web.get("/api/captures", self._listing),
                web.get("/api/capture", self._capture),
                web.get("/api/capture.zip", self._download, allow_head=False),
                web.get("/{file:.*}", self._file, name=PUBLIC),
            ]
        )
        return app

    async def _close(self, _app: web.Application) -> None:
        self._signals.close()
        self._records.close()

    async def _file(self, request: web.Request) -> web.Response:
        if not (path := self._files.get(request.match_info["file"] or "index.html")):
            raise web.HTTPNotFound
        kind = _TYPES[path.suffix]
        return web.Response(body=path.read_bytes(), content_type=kind, charset="utf-8")

    async def _health(self, _request: web.Request) -> web.Response:
        """Of the agent. It has none of the verdict's words, so that it cannot pass for one."""
        verdict, age_s = self._board.aged("verdict")
        stuck = "the main loop" if age_s > VERDICT_LIFE_S else self._agent.stalled()
        word = "starting" if not verdict else "stuck" if stuck else "working"
        fields = {
            "agent": word,
            "stuck": stuck if word == "stuck" else None,
            "broker": "connected" if self._agent.has_broker else "away",
            "problems": self._board.status.get("problems", {}),
            "note": "This is about the agent, and says nothing of the machine's condition.",
        }
        return web.json_response(fields, status=200 if word == "working" else 503)

    async def _metrics(self, _request: web.Request) -> web.Response:
        body, kind = await self._signals.do(partial(metrics.exposition, self._board))
        return web.Response(body=body, headers={hdrs.CONTENT_TYPE: kind})

    async def _now(self, _request: web.Request) -> web.Response:
        """Never from a cache: the page trusts the age that it states."""
        fields = live.overview(self._board, self._config(), self._agent)
        return web.json_response(fields, dumps=to_json)

    async def _sensor(self, request: web.Request) -> web.Response:
        config, name = self._config(), request.query.get("name", "")
        if name not in config.sensors:
            raise web.HTTPNotFound(text="there is no such sensor")
        channel = _number(request, "channel")
        work = partial(live.detail, self._board, config, self._agent, name, channel)
        fresh_s = _DETAIL_FRESH_S[config.sensors[name].type]
        return await _made_in(self._signals, request, fresh_s, work)

    async def _trend(self, request: web.Request) -> web.Response:
        span_s, keys = _number(request, "span_s", 3600), request.query.getall("key", [])
        if not 0 < span_s <= _LONGEST_SPAN_S:
            raise web.HTTPBadRequest(text=f"span_s must be from 1 to {_LONGEST_SPAN_S}")
        if len(keys) > _MOST_KEYS or not all(re.fullmatch(r"[\w.-]{1,200}", e) for e in keys):
            raise web.HTTPBadRequest(text=f"give up to {_MOST_KEYS} names of indicators as `key`")
        work = partial(self._reduced, span_s, request.query.get("sensor", ""), keys)
        return await _made_in(self._records, request, _RECORD_FRESH_S, work)

    def _reduced(self, span_s: int, sensor: str, keys: list[str]) -> Fields:
        until = time.time() - _ROW_DELAY_S
        self._agent.flush_history()
        all_steps = trend(self._folder, until, span_s, sensor, keys)
        steps = list(takewhile(lambda _: not self._records.is_closed.is_set(), all_steps))
        return {
            "until": until,
            "step_s": step_for(span_s),
            "starts": [each.start for each in steps],
            "states": [each.state for each in steps],
            "lows": [[each.lows[n] for each in steps] for n in range(len(keys))],
            "highs": [[each.highs[n] for each in steps] for n in range(len(keys))],
        }

    async def _listing(self, request: web.Request) -> web.Response:
        work = partial(self._captures.listing, _number(request, "skip"), _LISTED_CAPTURES)
        return await _made_in(self._records, request, _RECORD_FRESH_S, work)

    async def _capture(self, request: web.Request) -> web.Response:
        event, name = request.query.get("event", ""), request.query.get("recording", "")
        frame = _number(request, "frame") if "frame" in request.query else None
        work = partial(self._captures.view, event, name, _number(request, "channel"), frame)
        return await _made_in(self._records, request, _RECORD_FRESH_S, work)

    async def _download(self, request: web.Request) -> web.StreamResponse:
        event = request.query.get("event", "")
        pieces, response = self._captures.zipped(event), web.StreamResponse()
        piece = await asyncio.to_thread(next, pieces, None)  # a refusal precedes the headers
        response.content_type = "application/zip"
        response.headers[hdrs.CONTENT_DISPOSITION] = f'attachment; filename="{event}.zip"'
        await response.prepare(request)
        try:
            while piece is not None:
                await response.write(piece)
                piece = await asyncio.to_thread(next, pieces, None)
        except GearwatchError as error:  # half a file must not arrive as a whole one
            raise ConnectionAbortedError from error
        return response


async def _made_in(
    studio: Studio, request: web.Request, fresh_s: float, work: Callable[[], Fields]
) -> web.Response:
    body = await studio.answer(request.path_qs, fresh_s, work)
    return web.Response(body=body, content_type="application/json")


def _number(request: web.Request, key: str, default: int = 0) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text := request.query.get(key, str(default))):
        raise web.HTTPBadRequest(text=f"{key} must be a whole number")
    return int(text)
