"""The commands that come next, ready to paste."""

import shlex
from pathlib import Path

from gearwatch.config.machine import MachineConfig

_FIRST_DATA = Path("data")
BY_SENSOR = "by-sensor"
NEXT = "Next, with the machine running and healthy:"


def first_model_name(machine: str, sensor: str) -> str:
    return f"{machine}-{sensor}.gwm"


def shown(path: Path) -> str:
    """Relative, if it lies under the working folder."""
    here = Path.cwd()
    text = str(path.relative_to(here) if path.is_relative_to(here) else path)
    return f"./{text}" if text.startswith("-") else text


def command(*words: str | Path) -> str:
    texts = (shown(each) if isinstance(each, Path) else each for each in words)
    return f"  gearwatch {shlex.join(texts)}"


def set_of(config: MachineConfig, data: Path, sensor: str) -> Path:
    """A model learns one sensor, so two of a kind get a data set each.

    The folder between keeps `train` on the whole from taking the sensors' names for labels.
    """
    kinds = [each.type for each in config.sensors.values()]
    return data if len(set(kinds)) == len(kinds) else data / BY_SENSOR / sensor


def learning(config: MachineConfig, path: Path, data: Path, sensor: str, *how: str) -> str:
    """It writes the model that the file names, but never over one that exists."""
    model = config.sensors[sensor].model or path.with_name(first_model_name(config.machine, sensor))
    out = model.with_stem(f"{model.stem}-new") if model.exists() else model
    learn = command(*how, set_of(config, data, sensor), "--out", out)
    if out == config.sensors[sensor].model:
        return learn
    return f"{learn}\nThen make that the `model` of {sensor} in {shown(path)}, and reload."


def way_to_run(config: MachineConfig, path: Path) -> list[str]:
    unlearnt = [
        name
        for name, each in config.sensors.items()
        if each.type == "vibration" and each.model and not each.model.exists()
    ]
    return [
        *[command("record", path, "--label", "healthy", "--out", _FIRST_DATA)] * bool(unlearnt),
        *(learning(config, path, _FIRST_DATA, name, "baseline") for name in unlearnt),
        command("run", path),
    ]
