import os
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import psutil
import pytest

from gearwatch.demo.show import BUNDLES, demo_config
from gearwatch_models.bundle import load_bundle
from tests.support.commands import GEARWATCH, is_alive, succeeds
from tests.support.web import get, wait_until_working


@pytest.mark.parametrize(
    ("options", "broker"), [([], "mosquitto"), (["--embedded-broker"], "embedded")]
)
def test_the_demo_tells_its_story_and_says_that_it_is_simulated(options, broker):
    output = succeeds("demo", "--seconds", 9, *options)
    assert f"The broker is {broker}" in output
    rows = [line.split(maxsplit=2) for line in output.splitlines() if line[:2].isdigit()]
    assert {source for _, source, _ in rows} == {"simulated"}
    firsts = [
        next(index for index, row in enumerate(rows) if row[2].startswith(words))
        for words in ("healthy", "fault: chipped", "fault: outer")
    ]
    assert firsts == sorted(firsts)
    assert not [row for row in rows[firsts[1] :] if row[2].startswith("healthy")]


def test_in_a_terminal_it_repeats_until_ctrl_c_ends_it_and_its_broker():
    ours, its = os.openpty()
    with ExitStack() as stack:
        screen = stack.enter_context(os.fdopen(ours))
        demo = stack.enter_context(subprocess.Popen([*GEARWATCH, "demo"], stdout=its))
        stack.callback(demo.terminate)
        os.close(its)
        assert any("until you press Ctrl-C" in line for line in screen)
        assert any("simulated  healthy" in line for line in screen)
        (broker,) = psutil.Process(demo.pid).children()
        demo.send_signal(signal.SIGINT)
        assert demo.wait(2) == 0
    assert not is_alive(broker)


@pytest.mark.parametrize(("seconds", "act_s", "rounds"), [(10, 10 / 3, 1), (3600, 15, 80)])
def test_the_story_fills_its_time(seconds, act_s, rounds):
    script = demo_config(seconds, act_s, 1, 2, "state").sensors["housing"].source.script
    assert [each.fault for each in script] == (["healthy", "chipped", "outer"] * rounds)[1:]


def test_the_demo_links_to_its_page_even_if_the_usual_port_is_taken():
    with ExitStack() as stack:
        with suppress(OSError):  # another test's demo has it
            stack.enter_context(socket.create_server(("127.0.0.1", 8420)))
        command = [*GEARWATCH, "demo"]
        demo = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(demo.terminate)
        links = (re.search(r"http://127.0.0.1:(\d+)/", line) for line in demo.stdout)
        port = int(next(filter(None, links))[1])
        wait_until_working(port)
        assert get(port, "/api/now").fields["verdict"]["source"] == "simulated"


def test_its_bundles_are_small_and_have_seen_only_the_simulator():
    paths = list(BUNDLES.iterdir())
    assert sum(path.stat().st_size for path in paths) <= 3_000_000
    assert [load_bundle(path).manifest.origin.simulated for path in paths] == [True, True]
