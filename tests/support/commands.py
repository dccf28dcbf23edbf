"""Runs gearwatch as a user does."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import yaml
from typer.testing import CliRunner

from gearwatch.cli.main import app

GEARWATCH = [sys.executable, "-m", "gearwatch"]


def gearwatch(*arguments, environment=None, **options):
    return subprocess.run(
        [*GEARWATCH, *map(str, arguments)],
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
        **options,
    )


def succeeds(*arguments, **options):
    result = gearwatch(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def succeeds_here(*arguments):
    """In this process, which is quicker and sees patches. A refusal is raised as it is."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def diagnosed(bundle, *arguments):
    lines = succeeds("diagnose", bundle, *arguments, "--json").splitlines()
    return [json.loads(line) for line in lines]


def assert_refused(result, *words, exit_code=2):
    assert result.returncode == exit_code, result.stderr
    assert "Traceback" not in result.stderr
    assert result.stderr.count("gearwatch: ") == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def write_config(folder, port, sensors, **settings):
    config = {"machine": "rig", "mqtt": {"host": "127.0.0.1", "port": port}, "state_dir": "state"}
    path = folder / "rig.yaml"
    plain = json.loads(json.dumps({**config, **settings, "sensors": sensors}, default=str))
    path.write_text(yaml.safe_dump(plain, sort_keys=False))
    return path


def vibration(model, **source):
    return {"type": "vibration", "source": source} | ({"model": model} if model else {})


def thermal(model, **source):
    return vibration(model, **source) | {"type": "thermal"}


class Daemon:
    def __init__(self, config, environment=None):
        self._log = config.with_name(f"agent-{time.monotonic_ns()}.log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*GEARWATCH, "run", config],
                env=os.environ | (environment or {}),
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def assert_ends_cleanly(self, how=signal.SIGTERM):
        children = self.children()
        os.killpg(self.process.pid, how)  # a terminal signals the whole group
        assert self.process.wait(2) == 0, self.log
        assert not [child for child in children if is_alive(child)]
        assert "Traceback" not in self.log

    def close(self):
        end_process(self.process)


def end_process(process):
    process.terminate()
    try:
        process.wait(5)
    finally:
        process.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
