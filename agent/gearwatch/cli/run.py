"""`gearwatch run`."""

import signal
import sys

from gearwatch.cli.live import Config
from gearwatch.cli.signals import on_termination
from gearwatch.memory import loading_for_good, share_one_heap


def run(config: Config) -> None:
    """Watch one machine and publish its verdicts. SIGHUP reloads the file and the models."""
    on_termination(sys.exit)  # until there is an agent to stop
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with loading_for_good():
        from gearwatch.config.load import load_config
        from gearwatch.daemon.head_start import HeadStart
        from gearwatch.logs import log_as_a_daemon

        log_as_a_daemon()
        share_one_heap()
        machine = load_config(config)
        head_start = HeadStart(machine)
        from gearwatch.daemon.agent import Agent  # while the devices open

        agent = Agent(machine, config.absolute(), head_start)
    on_termination(agent.stop)
    signal.signal(signal.SIGHUP, lambda *_: agent.reload())
    agent.run()
