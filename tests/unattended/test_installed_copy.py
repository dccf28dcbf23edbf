"""Commands that are given the user's YAML file, while the service runs a copy of it."""

from contextlib import closing

import pytest

from gearwatch.control.client import NotRunningError
from gearwatch_models.errors import InputError
from tests.support.commands import Daemon, succeeds_here, vibration, write_config
from tests.support.live import HOUSING


def test_they_reach_the_service_unless_the_file_has_records_of_its_own(
    broker, subscriber, tmp_path
):
    trial = write_config(tmp_path, broker.port, {"housing": vibration(None, type="simulator")})
    own, copy = tmp_path / "my rig.yml", tmp_path / "copy.yaml"
    for each in (own, copy):
        each.write_text(trial.read_text().replace("state_dir: state\n", ""))
    with closing(Daemon(copy, {"STATE_DIRECTORY": str(tmp_path / "service")})):
        subscriber.wait(HOUSING)
        assert succeeds_here("alarms", own).startswith("rig: ")
        assert succeeds_here("tag", own, "load=2") == "load=2\n"
        assert "In maintenance" in succeeds_here("maintenance", own)
        with pytest.raises(InputError, match=f"rig runs {copy}, so a reload would not read"):
            succeeds_here("reload", own)
        for machine in (copy, "rig"):
            assert "has reloaded" in succeeds_here("reload", machine)
        for other in (trial, tmp_path, "rig2"):
            with pytest.raises(NotRunningError):
                succeeds_here("maintenance", other, "--end")
