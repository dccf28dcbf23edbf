"""The second half of scripts/install: the service's user, folders and unit, and its machines.

install_service.py ROOT [YAML...]
"""

import filecmp
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from pydantic import BaseModel

from gearwatch.config.load import load_config
from gearwatch.config.machine import MachineConfig
from gearwatch.sources.command import CommandConfig
from gearwatch_models.atomic import replacing
from gearwatch_models.errors import GearwatchError, InputError

_SYSTEMD = Path(__file__).parents[1] / "systemd"
_HIDDEN_FROM_THE_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_INSTANCE = re.compile(r"[\w.-]+", re.ASCII)


class Installation:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / "etc/gearwatch"
        self._ledger = self._folder / ".installed.json"

    def prepare(self) -> None:
        self._copy(_SYSTEMD / "sysusers.conf", "etc/sysusers.d/gearwatch.conf")
        users = self._root / "etc/sysusers.d/gearwatch.conf"
        subprocess.run(["systemd-sysusers", f"--root={self._root}", users], check=True)
        self._uid, self._gid = (int(self._entry(table)[2]) for table in ("passwd", "group"))
        # Not for the group to write: a YAML file names programs, which get the broker's password.
        self._folder.mkdir(exist_ok=True)
        cache = self._root / "var/cache/gearwatch"
        cache.mkdir(parents=True, exist_ok=True)
        os.chown(cache, self._uid, self._gid)
        self._copy(_SYSTEMD / "gearwatch@.service", "etc/systemd/system/gearwatch@.service")
        command = self._root / "usr/local/bin/gearwatch"
        command.parent.mkdir(parents=True, exist_ok=True)
        command.unlink(missing_ok=True)
        command.symlink_to("/opt/gearwatch/bin/gearwatch")

    def admit(self, user: str) -> None:
        if user == "root" or user in self._entry("group")[3].split(","):
            return
        elsewhere = [] if self._root == Path("/") else ["--prefix", self._root]
        if subprocess.run(["usermod", *elsewhere, "-aG", "gearwatch", "--", user]).returncode:
            print(f"Add {user} to the group gearwatch yourself, to use the service without sudo.")
        else:
            print(
                f"{user} is now in the group gearwatch, whose members command the service and "
                "read its captures and history. Log in again for that to take effect."
            )

    def installed(self) -> list[Path]:
        return sorted(self._folder.glob("*.yaml"))

    def adopt(self, path: Path) -> str:
        """Copies a YAML file in, with the files that it names. Returns the instance's name."""
        if path.parent.samefile(self._folder):
            if path.suffix != ".yaml" or not _INSTANCE.fullmatch(path.stem):
                raise InputError(f"{path} cannot name a service. Call it like rig1.yaml")
            return path.stem
        config = _load(path)
        name = config.machine
        if config.state_dir:
            raise InputError(
                f"{path}: remove `state_dir`. The service can write only to "
                f"/var/lib/gearwatch/{name}, which is then the default"
            )
        files = {
            file.relative_to(path.parent): file
            for named in _paths_in(config)
            if named.is_relative_to(path.parent)
            for file in (named, *named.rglob("*"))
            if file.is_file()
        }
        files[Path(f"{name}.yaml")] = path
        if path.with_suffix(".env").is_file():
            files[Path(f"{name}.env")] = path.with_suffix(".env")
        # Nothing is replaced until the copy is known to work from its new place.
        with tempfile.TemporaryDirectory(dir=self._folder.parent) as temporary:
            stage = Path(temporary)
            for relative, file in files.items():
                (stage / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, stage / relative)
                self._restrict(stage / relative, file.stat().st_mode)
            _require_reachable(stage / f"{name}.yaml", path)
            changed = [each for each in files if not _same(stage / each, self._folder / each)]
            digests = {str(each): _digest(stage / each) for each in files}
            ledger = self._read_ledger()
            edited = [each for each in changed if self._is_edited(each, ledger, digests)]
            kept = [each for each in edited if digests[str(each)] == ledger.get(str(each))]
            self._require_unshared([each for each in changed if each not in kept], name)
            if torn := [each for each in edited if each not in kept]:
                raise InputError(
                    f"{self._folder / torn[0]} has been changed in place, by hand or by `gearwatch "
                    "dismiss`, and yours has changed too. Make your change to that file, or move "
                    "it away to install yours"
                )
            for relative in changed:
                if relative in kept:
                    print(f"Kept {self._folder / relative}, which is newer than yours")
                else:
                    self._replace(stage / relative, self._folder / relative)
            self._write_ledger(ledger | digests)
        return name

    def start(self, names: list[str]) -> bool:
        """Whatever runs is restarted too, since its program has been replaced."""
        units = [f"gearwatch@{name}.service" for name in names]
        units = [unit for unit in units if not self._is_masked(unit)]
        if units:
            subprocess.run(["systemctl", f"--root={self._root}", "enable", *units], check=True)
        if not (self._root / "run/systemd/system").is_dir():
            print("systemd is not running here, so nothing was started.")
            return True
        subprocess.run(["systemctl", "daemon-reload"], check=True)
        is_well = not subprocess.run(["systemctl", "try-restart", "gearwatch@*.service"]).returncode
        for unit in units:
            if subprocess.run(["systemctl", "start", unit]).returncode:
                subprocess.run(["journalctl", "--no-pager", "-o", "cat", "-n", "10", "-u", unit])
                is_well = False
            else:
                print(f"{unit} has started. Its log: journalctl -fu {unit}")
        return is_well

    def _is_masked(self, unit: str) -> bool:
        return (self._root / "etc/systemd/system" / unit).resolve() == Path(os.devnull)

    def _copy(self, source: Path, target: str) -> None:
        (self._root / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, self._root / target)

    def _entry(self, table: str) -> list[str]:
        lines = (self._root / "etc" / table).read_text(errors="replace").splitlines()
        return next(line.split(":") for line in lines if line.startswith("gearwatch:"))

    def _restrict(self, file: Path, original_mode: int) -> None:
        """A YAML file can hold a camera's password. A key that was private stays so."""
        is_private = not original_mode & (stat.S_IRGRP | stat.S_IROTH)
        if file.suffix == ".env":
            owner, mode = 0, 0o600
        elif is_private and file.suffix not in (".yaml", ".gwm"):
            owner, mode = self._uid, 0o400 | original_mode & 0o100
        else:
            owner, mode = 0, 0o750 if original_mode & 0o100 else 0o640
        os.chown(file, owner, self._gid)
        file.chmod(mode)

    def _is_edited(self, relative: Path, ledger: dict[str, str], offered: dict[str, str]) -> bool:
        """Whether the copy has changed since it was installed, as by `dismiss`."""
        target, key = self._folder / relative, str(relative)
        return target.is_file() and _digest(target) not in (ledger.get(key), offered[key])

    def _read_ledger(self) -> dict[str, str]:
        """Each file's digest when it was last installed."""
        return json.loads(self._ledger.read_bytes())["sha256"] if self._ledger.exists() else {}

    def _write_ledger(self, digests: dict[str, str]) -> None:
        with replacing(self._ledger) as draft:
            draft.touch()
            draft.chmod(0o600)  # a short password can be guessed from its digest
            draft.write_text(json.dumps({"version": 1, "sha256": digests}))

    def _require_unshared(self, changed: list[Path], name: str) -> None:
        targets = {self._folder / relative for relative in changed}
        for other in (each for each in self.installed() if each.stem != name):
            used: set[Path] = set()
            with suppress(InputError):
                used = set(_paths_in(_load(other, needs_models=False)))
            if shared := sorted(targets & used):
                raise InputError(
                    f"{other} uses {shared[0]}, and yours is another file of that name. Rename it"
                )

    def _replace(self, new: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        note = ""
        if target.exists():
            note = f"; the old one is {target.replace(target.with_name(target.name + '~')).name}"
        shutil.move(new, target)
        print(f"Installed {target}{note}")


def _load(path: Path, *, needs_models: bool = True) -> MachineConfig:
    """With the variables that the service will have, since the file may name one."""
    text = ""
    with suppress(OSError):
        text = path.with_suffix(".env").read_text(errors="replace")
    with patch.dict(os.environ, re.findall(r"(?m)^\s*(\w+)=(.*)", text)):
        return load_config(path, needs_models=needs_models)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _same(new: Path, old: Path) -> bool:
    if not old.is_file():
        return False
    return new.stat().st_mode == old.stat().st_mode and filecmp.cmp(new, old, shallow=False)


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield Path(os.path.normpath(value))
    elif isinstance(value, CommandConfig):
        for argument in value.run:
            if os.path.isfile(value.folder / argument):  # noqa: PTH113 (Path's can raise)
                yield from _paths_in(value.folder / argument)
    elif isinstance(value, BaseModel | dict):
        for inner in dict(value).values():
            yield from _paths_in(inner)


def _require_reachable(staged: Path, original: Path) -> None:
    remedy = "Put it beside the YAML file, and name it by a relative path"
    try:
        config = _load(staged)
    except InputError as error:
        raise InputError(f"{original} names a file outside its folder. {remedy}") from error
    for path in _paths_in(config):
        is_hidden = any(map(path.is_relative_to, _HIDDEN_FROM_THE_SERVICE))
        if is_hidden and not path.is_relative_to(staged.parent):
            raise InputError(f"{original}: the service cannot see {path}. {remedy}")


def main(root: str, *configs: str) -> int:
    installation = Installation(Path(root))
    installation.prepare()
    installation.admit(os.environ.get("SUDO_USER", "root"))
    names, exit_code = [], 0
    paths = [Path(config).absolute() for config in configs] or installation.installed()
    for path in paths:
        try:
            names.append(installation.adopt(path))
        except GearwatchError as error:
            print(f"install: {error}", file=sys.stderr)
            exit_code = error.exit_code
    if not paths:
        print("Next, write a YAML file for your machine, and run: sudo scripts/install rig1.yaml")
    return exit_code if installation.start(names) else 1


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # in step with the programs that it runs
    sys.exit(main(*sys.argv[1:]))
