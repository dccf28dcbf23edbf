"""Plain requests to an agent's server."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage

from gearwatch.demo.broker import HOST
from tests.support.waiting import wait_for


@dataclass
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def fields(self):
        return json.loads(self.body)


def get(port, path, method="GET", **headers):
    """None if nothing listens."""
    with suppress(ConnectionError), closing(HTTPConnection(HOST, port, timeout=15)) as link:
        link.request(method, path, headers=headers)
        response = link.getresponse()
        return Answer(response.status, response.headers, response.read())
    return None


def wait_until_working(port, **headers):
    def is_working():
        return (answer := get(port, "/health", **headers)) and answer.status == 200

    wait_for(is_working, 30, "the page's server")
