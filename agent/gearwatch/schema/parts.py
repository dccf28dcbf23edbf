"""What several payloads have in common.

The models in this package only describe: payloads are built as plain dicts, and tests hold real
traffic against the schemas. A docstring here is the text of the schema and of docs/mqtt.md.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gearwatch.payloads import SCHEMA
from gearwatch.sources.base import Origin
from gearwatch_models.verdict import State

ABSENT: Any = None
"""The default of a field that may be left out."""

Time = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


def _about(text: str) -> Any:
    return Field(description=text)


SensorName = Annotated[str, _about("Its name in the YAML.")]
Source = Annotated[Origin, _about("Where the signal comes from.")]
Tags = Annotated[dict[str, str], _about("[The test conditions](operations.md#handling-alarms).")]
Rpm = Annotated[
    float | None, _about("The input shaft's speed, where [it is known](vibration.md#speed).")
]


class Part(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, protected_namespaces=())


class Sender(Part):
    schema_: int = Field(alias="schema", json_schema_extra={"const": SCHEMA})
    """It changes only if a field is removed, or changes its type or meaning."""
    machine: str
    """As in the topic."""


class Run(Sender):
    run: str
    """Changes at each start."""


class Header(Run):
    """What the agent's messages start with."""

    seq: Count
    """Counts from 0 for each topic and run, so that gaps and repeats can be seen."""
    time: Time
    """In UTC. For a sensor it is the end of the window: the sample count, kept tied to the wall
    clock. A file or the simulator starts at the present and keeps its own pace, so a fast replay
    runs ahead."""


class Decision(Part):
    """[What recent windows or frames say](models.md#decisions)."""

    state: str = Field(json_schema_extra={"enum": [each.word for each in State]})
    """[The state](mqtt.md#states)."""
    code: int = Field(ge=int(min(State)), le=int(max(State)))
    """The state as a number, for plotting."""
    label: str | None
    """The class, for `healthy` and `fault`."""
    confidence: Share | None
    """In that class."""
    reason: str | None
    """For the other states, and for a fault that passes a limit. It may be reworded."""


class Identity(Part):
    """What a sensor's verdicts come from."""

    model: str | None
    """A hash of the bundle, as `gearwatch inspect` shows it."""
    runtime: str | None
    """[What runs its network](jetson.md#which-runtime-answers)."""
    model_data: Literal["simulated"] = ABSENT
    """Only if the model was trained on the simulator."""
    source: Source


class Evidence(Part):
    """An indicator that has moved."""

    indicator: str
    """A key of the indicators, or `band`."""
    channel: int | None
    """Counted from 1 among the sensor's own."""
    db: float
    """How far it has moved."""
    against: Literal["baseline", "floor"]
    """The healthy recordings, or without them the spectrum around the line."""
    hz: float | None
    """Where the line or band is."""
    text: str
    """The same for people."""


class ChangedBand(Part):
    """Frequencies that differ from the nearest healthy spectrum."""

    channel: int | str
    """As the bundle names it."""
    low_hz: float
    """The band's lower edge."""
    high_hz: float
    """Its upper edge."""
    change_db: float
    """Its mean change."""


EvidenceList = Annotated[
    list[Evidence],
    _about("For an accelerometer: [what moved most](vibration.md#evidence), in a `fault` or "
           "`unknown`."),
]  # fmt: skip
ChangedBands = Annotated[
    list[ChangedBand],
    _about("Where an `unknown` signal has left what the model knows. Renewed once a second."),
]
