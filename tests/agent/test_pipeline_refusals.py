"""Which troubles end an agent, and which a reload must never turn into its end."""

from contextlib import closing

import numpy as np
import pytest

from gearwatch.config.load import load_config
from gearwatch.pipeline.inbox import Inbox
from gearwatch.pipeline.mailbox import Arrival, End, Gap
from gearwatch.pipeline.pipeline import Pipeline
from gearwatch.pipeline.plan import make_plan
from gearwatch.sources.base import SampleBlock
from gearwatch_models.errors import InputError
from gearwatch_models.runtimes.base import RuntimeFailedError
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.commands import vibration, write_config
from tests.support.waiting import wait_for

SILENT = {"type": "command", "run": ["sleep", "60"], "rate_hz": 2000, "format": "float32"}
TOO_SLOW = Arrival(SampleBlock(np.ones((100, 1), np.float32), SignalFormat(2000, 1)), 0)


@pytest.fixture
def pipeline():
    with closing(Pipeline(Inbox(), lambda: False)) as pipeline:
        yield pipeline


@pytest.fixture
def adopt(pipeline, tmp_path):
    def adopt(model, running=None):
        path = write_config(tmp_path, 1883, {"housing": vibration(model, **SILENT)})
        pipeline.adopt(plan := make_plan(load_config(path), running))
        pipeline.start()
        return plan

    return adopt


def refuse(pipeline, *before):
    worker = pipeline.sensors["housing"].worker
    for mail in (*before, TOO_SLOW):
        worker.mailbox.put(mail)
    wait_for(lambda: worker.first_refusal)


def test_an_overflow_at_the_opening_hides_no_refusal(pipeline, adopt, ect):
    adopt(ect)
    refuse(pipeline, Gap("overflow"))
    with pytest.raises(InputError, match=r"sensor housing.*too slow"):
        pipeline.require_workable()


def test_a_reloaded_model_that_a_late_source_does_not_suit_ends_nothing(pipeline, adopt, ect):
    adopt(ect, adopt(None))
    refuse(pipeline)
    pipeline.require_workable()


def test_a_reload_closes_the_old_model_of_a_source_that_has_ended(
    pipeline, adopt, ect, monkeypatch
):
    plan, closed = adopt(ect), []
    monkeypatch.setattr(plan.setups["housing"].model, "close", lambda: closed.append(True))
    worker = pipeline.sensors["housing"].worker
    worker.mailbox.put(End())
    wait_for(lambda: worker.has_answered)
    adopt(None, plan)
    wait_for(lambda: closed, timeout_s=3)


def test_a_runtime_that_fails_ends_the_agent_only_while_it_is_in_use(
    pipeline, adopt, ect, monkeypatch
):
    plan = adopt(ect)
    kind = type(plan.setups["housing"].model.runtime)
    monkeypatch.setattr(kind, "failure", RuntimeFailedError("its build was cancelled"))
    with pytest.raises(RuntimeFailedError):
        pipeline.require_workable()
    adopt(None, plan)
    pipeline.require_workable()
