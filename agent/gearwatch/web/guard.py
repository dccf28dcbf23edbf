"""Who is answered, how often, and what a browser may do with the answer."""

import asyncio
import hmac
import ipaddress
import logging
import re
import socket

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from gearwatch_models.errors import GearwatchError

log = logging.getLogger(__name__)

# Nobody can register a name under these, so no site can point one of its own at this device.
_PRIVATE_DOMAINS = ("", ".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")
_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+?)\.?)(?::\d*)?")
# However many ask, the server's thread leaves the interpreter to the others most of the time.
_TURN_S = 0.003
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Server": "gearwatch",
}
PUBLIC = "public"
"""The name of the route to the page's own files, which say nothing of the machine."""


def is_own_host(header: str, names: list[str]) -> bool:
    """Any port will do, for a tunnel, and any address: only a name can be rebound."""
    if not (parts := _HOST.fullmatch(header.lower())):
        return False
    host, device = parts["v6"] or parts["name"], socket.gethostname().lower()
    try:
        ipaddress.ip_address(host)
    except ValueError:
        own = [device.partition(".")[0] + domain for domain in _PRIVATE_DOMAINS]
        return host in ("localhost", device, *own, *names)
    return True


def _bears(request: web.Request, token: str) -> bool:
    scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    is_equal = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
    return is_equal and scheme.lower() == "bearer"


def guard(names: list[str], token: str | None) -> Middleware:
    turn = asyncio.Lock()

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        async with turn:
            await asyncio.sleep(_TURN_S)
        if not is_own_host(request.headers.get(hdrs.HOST, ""), names):
            raise web.HTTPMisdirectedRequest(
                text="gearwatch does not go by that name. Use its address, or list the name "
                "under `web.names`.\n"
            )
        if token and request.match_info.route.name != PUBLIC and not _bears(request, token):
            raise web.HTTPUnauthorized(
                text="This needs the token.\n", headers={hdrs.WWW_AUTHENTICATE: "Bearer"}
            )
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except GearwatchError as error:
            raise web.HTTPConflict(text=str(error)) from error
        except Exception:
            log.exception("the page could not answer for %r", request.path)
            raise

    return guarded


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
