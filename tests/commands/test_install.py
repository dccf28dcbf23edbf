"""The installer's service steps, under a scratch root."""

import os
import re
import stat
import subprocess
import sys

import pytest

from gearwatch.config.load import load_config
from tests.support.needs import REPOSITORY, program

UNIT = (REPOSITORY / "systemd" / "gearwatch@.service").read_text()
RIG = """
machine: rig1
sensors:
  housing:
    type: vibration
    model: models/a.gwm
    source: {type: command, run: [./daq.sh, login], rate_hz: 5120, format: int16}
"""


class Machine:
    """Calls that would reach a running systemd are written down in its place."""

    def __init__(self, folder):
        self.root, self.work, self._tools = folder / "root", folder / "work", folder / "tools"
        self.etc = self.root / "etc" / "gearwatch"
        for path in (self.root / "etc", self.root / "run/systemd/system", self._tools):
            path.mkdir(parents=True)
        (self.root / "etc/passwd").write_text("ana:x:1000:1000::/home/ana:/bin/sh\n")
        (self.root / "etc/group").write_text("ana:x:1000:\naudio:x:29:\n")
        for name in ("systemctl", "journalctl"):
            (self._tools / name).write_text(
                f'#!/bin/sh\ncase "$1" in --root={self.root}) exec {program(name)} "$@";; esac\n'
                f'echo {name} "$@" >>{folder}/calls\n[ "$1" != "$FAILING" ]\n'
            )
            (self._tools / name).chmod(0o755)
        self._calls = folder / "calls"
        self.write({"my rig.yml": RIG, "models/a.gwm": "one", "daq.sh": "", "login": "secret"})

    def write(self, files):
        for name, text in files.items():
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).write_text(text)

    def install(self, *configs, exit_code=0, **environment):
        self._calls.write_text("")
        path = f"{self._tools}:{os.environ['PATH']}:/usr/sbin"
        result = subprocess.run(
            [sys.executable, REPOSITORY / "scripts/install_service.py", self.root, *configs],
            cwd=self.work,
            env=os.environ | {"PATH": path, "SUDO_USER": "ana"} | environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == exit_code, result.stderr
        return result.stdout + result.stderr

    def calls(self):
        return self._calls.read_text().splitlines()

    def enabled(self):
        return sorted(path.name for path in self.root.glob("etc/systemd/system/*.wants/*"))

    def table(self, name):
        rows = [line.split(":") for line in (self.root / "etc" / name).read_text().splitlines()]
        return {row[0]: row for row in rows}


@pytest.fixture
def machine(tmp_path):
    if os.geteuid():
        pytest.skip("only root can give files to another user")
    return Machine(tmp_path)


def test_a_first_install_makes_the_user_the_groups_and_the_unit(machine):
    assert "ana is now in the group gearwatch" in machine.install()
    groups = machine.table("group")
    assert (
        set(" ".join(re.findall(r"(?m)^(?:Group|SupplementaryGroups)=(.*)", UNIT)).split())
        <= groups.keys()
    )
    assert (groups["gearwatch"][3], groups["audio"][2]) == ("ana", "29")
    assert "nologin" in machine.table("passwd")["gearwatch"][-1]
    assert (machine.root / "etc/systemd/system/gearwatch@.service").read_text() == UNIT
    assert not machine.etc.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    assert machine.enabled() == []
    assert "is now in the group" not in machine.install()


def test_a_machines_files_are_copied_with_their_secrets_kept_and_it_is_started(machine):
    machine.write({"my rig.env": "MQTT_PASSWORD=x", "notes.txt": ""})
    (machine.work / "daq.sh").chmod(0o777)
    (machine.work / "login").chmod(0o600)
    machine.install("my rig.yml")
    uid, gid = map(int, machine.table("passwd")["gearwatch"][2:4])
    files = {
        str(p.relative_to(machine.etc)): p.stat() for p in machine.etc.rglob("*") if p.is_file()
    }
    assert {name: (s.st_uid, s.st_gid, stat.S_IMODE(s.st_mode)) for name, s in files.items()} == {
        ".installed.json": (0, os.getegid(), 0o600),
        "rig1.yaml": (0, gid, 0o640),
        "rig1.env": (0, gid, 0o600),
        "models/a.gwm": (0, gid, 0o640),
        "daq.sh": (0, gid, 0o750),
        "login": (uid, gid, 0o400),
    }
    assert load_config(machine.etc / "rig1.yaml").sensors["housing"].model.read_text() == "one"
    assert machine.enabled() == ["gearwatch@rig1.service"]
    assert machine.calls() == [
        "systemctl daemon-reload",
        "systemctl try-restart gearwatch@*.service",
        "systemctl start gearwatch@rig1.service",
    ]


def test_an_upgrade_keeps_what_it_replaces_and_starts_all_that_is_not_masked(machine):
    machine.install("my rig.yml")
    machine.write({"models/a.gwm": "two"})
    machine.install("my rig.yml")
    assert [path.read_text() for path in machine.etc.rglob("*~")] == ["one"]
    for name in ("rig2", "retired"):
        (machine.etc / f"{name}.yaml").write_text(RIG.replace("rig1", name))
    (machine.root / "etc/systemd/system/gearwatch@retired.service").symlink_to(os.devnull)
    machine.install()
    assert machine.enabled() == ["gearwatch@rig1.service", "gearwatch@rig2.service"]
    machine.install(exit_code=1, FAILING="start")
    assert re.fullmatch("journalctl .* gearwatch@rig2.service", machine.calls()[-1])


@pytest.mark.parametrize(
    ("own", "copy"), [("models/a.gwm", "models/a.gwm"), ("my rig.yml", "rig1.yaml")]
)
def test_what_the_service_has_been_taught_or_told_since_is_not_undone(machine, own, copy):
    machine.install("my rig.yml")
    first, copy = (machine.work / own).read_text(), machine.etc / copy
    copy.write_text(first + "# taught")
    for script in ("one", "two"):
        machine.write({"daq.sh": script})
        assert f"Kept {copy}" in machine.install("my rig.yml")
    machine.write({own: first + "# new", "daq.sh": "three"})
    assert f"{copy} has been changed in place" in machine.install("my rig.yml", exit_code=2)
    assert (copy.read_text(), (machine.etc / "daq.sh").read_text()) == (first + "# taught", "two")
    copy.unlink()
    machine.install("my rig.yml")
    assert copy.read_text() == first + "# new"


@pytest.mark.parametrize("is_moved_away", [False, True])
def test_another_machines_taught_model_is_never_given_up_for_a_namesake(machine, is_moved_away):
    machine.install("my rig.yml")
    (copy := machine.etc / "models/a.gwm").write_text("taught")
    if is_moved_away:
        copy.unlink()
    machine.write({"new.yaml": RIG.replace("rig1", "rig2"), "models/a.gwm": "two"})
    assert "yours is another file of that name" in machine.install("new.yaml", exit_code=2)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sensors", "sensorz", "Did you mean `sensors`"),
        ("sensors", "state_dir: state\nsensors", "remove `state_dir`"),
        ("models/a.gwm", "../outside.gwm", "names a file outside its folder"),
        ("models/a.gwm", "{work}/models/a.gwm", "the service cannot see"),
        ("rig1", "rig2", "rig1.yaml uses .*a.gwm, and yours is another file"),
    ],
)
def test_a_file_that_the_service_could_not_use_changes_nothing(machine, old, new, words):
    machine.install("my rig.yml")
    before = {path: path.stat().st_mtime_ns for path in machine.etc.rglob("*")}
    text = RIG.replace(old, new.format(work=machine.work))
    machine.write({"new.yaml": text, "models/a.gwm": "two", "../outside.gwm": ""})
    assert re.search(words, machine.install("new.yaml", exit_code=2))
    assert before == {path: path.stat().st_mtime_ns for path in machine.etc.rglob("*")}


@pytest.mark.parametrize(
    ("release", "arguments", "words"),
    [
        ("# R35 (release), REVISION: 6.0, GCID: 1", [], "Jetson Linux 35.6"),
        ("# R36 (release), REVISION: 3.0, GCID: 1", [], "needs 36.4"),
        ("something else", [], "names no release"),
        ("", ["--help"], "usage"),
        ("", ["absent.yaml"], "absent.yaml is not a file"),
    ],
)
def test_the_installer_refuses_before_it_changes_anything(tmp_path, release, arguments, words):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text(release)
    result = subprocess.run(
        [REPOSITORY / "scripts" / "install", *arguments],
        env=os.environ | {"GEARWATCH_ROOT": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert words in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["etc"]
