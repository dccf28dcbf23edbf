"""What MQTT payloads and `diagnose --json` have in common."""

from datetime import datetime, timezone
from typing import Any

from gearwatch_models.model import Model

SCHEMA = 1
VERDICT_EVERY_S, VERDICT_LIFE_S = 1, 3
"""How often a machine's verdict comes at least, and after how long it is no longer true."""


def model_fields(model: Model | None) -> dict[str, Any]:
    if model is None:
        return {"model": None, "runtime": None}
    fields: dict[str, Any] = {"model": model.bundle.model_id, "runtime": model.runtime.name}
    if model.bundle.manifest.origin.simulated:
        fields["model_data"] = "simulated"
    return fields


def utc_text(unix_time: float) -> str:
    moment = datetime.fromtimestamp(round(unix_time, 3), timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def file_stamp(unix_time: float) -> str:
    """A time that any file system takes as a name."""
    return datetime.fromtimestamp(unix_time, timezone.utc).strftime("%Y%m%dT%H%M%SZ")
