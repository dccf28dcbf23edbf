"""The `captures` and `history` sections."""

from pydantic import Field

from gearwatch.config.section import Section


class CapturesConfig(Section):
    """The raw signal and frames that [each alarm saves](operations.md#captures)."""

    before_s: float = Field(default=20, ge=0, le=300, description="Seconds before the alarm.")
    after_s: float = Field(default=10, ge=0, le=300, description="Seconds after it.")
    max_mb: float = Field(default=1000, ge=0, description="For all of them. 0 saves none.")


class HistoryConfig(Section):
    """[The record](operations.md#history) that a run leaves by itself."""

    max_mb: float = Field(default=200, ge=1, description="For the rows. The oldest go first.")
    snapshots_mb: float = Field(default=1000, ge=0, description="For snapshots. 0 saves none.")
