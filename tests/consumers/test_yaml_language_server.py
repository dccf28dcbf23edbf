"""The YAML's schema in the language server that VS Code, Neovim and others use."""

import json
from itertools import count
from subprocess import PIPE

import pytest

from tests.support.commands import succeeds
from tests.support.typed_configs import MISTAKES, mistaken_files, sound_files

MODELINE = "# yaml-language-server: $schema=gearwatch.schema.json\n"
OFFLINE = {"validate": True, "completion": True, "hover": True, "schemaStore": {"enable": False}}
OFFLINE["kubernetesCRDStore"] = {"enable": False}


class Editor:
    def __init__(self, server, folder):
        self._server, self._folder, self._numbers = server, folder, count()
        abilities = {"workspace": {"configuration": True}}
        self.ask("initialize", rootUri=folder.as_uri(), capabilities=abilities)
        self._send(method="initialized", params={})

    def open(self, text):
        """The document's name, and what is underlined in it."""
        uri = (self._folder / f"{next(self._numbers)}.yaml").as_uri()
        document = {"uri": uri, "languageId": "yaml", "version": 1, "text": MODELINE + text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        found = self._receive(lambda each: each.get("params", {}).get("uri") == uri)
        return {"uri": uri}, [each["message"] for each in found["params"]["diagnostics"]]

    def ask(self, method, **params):
        self._send(id="ours", method=method, params=params)
        return self._receive(lambda each: each.get("id") == "ours")["result"]

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _receive(self, is_wanted):
        while True:
            header, _ = self._server.stdout.readline(), self._server.stdout.readline()
            message = json.loads(self._server.stdout.read(int(header.split(b":")[1])))
            if message.get("method") == "workspace/configuration":
                sections = [each["section"] for each in message["params"]["items"]]
                self._send(
                    id=message["id"], result=[OFFLINE if e == "yaml" else {} for e in sections]
                )
            elif is_wanted(message):
                return message


@pytest.fixture
def editor(installed, spawn, tmp_path):
    (tmp_path / "gearwatch.schema.json").write_text(succeeds("schema", "config"))
    program = installed / "npm/node_modules/.bin/yaml-language-server"
    return Editor(spawn(program, "--stdio", stdin=PIPE, stdout=PIPE), tmp_path)


def test_it_underlines_nothing_in_sound_files(editor):
    for text in sound_files():
        assert editor.open(text)[1] == [], text


def test_it_underlines_each_mistake(editor):
    found = {
        typed: editor.open(text)[1]
        for (_, typed), text in zip(MISTAKES, mistaken_files(), strict=True)
    }
    assert all(found.values()), found
    assert found["fromat: lepton"] == ["Property fromat is not allowed."]
    assert found["on_delay_s: 10s"] == ["Needs a number, without a unit."]


def test_it_explains_and_completes_keys(editor):
    document, _ = editor.open("machine: rig\nmqtt:\n  keepalive_s: 5\n  \n")
    at = {"textDocument": document, "position": {"line": 3, "character": 4}}
    assert "dead agent" in editor.ask("textDocument/hover", **at)["contents"]["value"]
    at["position"] = {"line": 4, "character": 2}
    offers = editor.ask("textDocument/completion", **at)["items"]
    assert "home_assistant" in [each["label"] for each in offers]
