"""Joins a live source's small blocks, so that sensors wake only when a result can come of it."""

import math
from dataclasses import replace

import numpy as np

from gearwatch.pipeline.mailbox import Arrival, Mail, Mailbox
from gearwatch.sources.base import SampleBlock

_LONGEST_S = 0.25
# Sensors whose windows end at different times would else all be woken for each one's.
_REST_PER_SENSOR_S = 0.0005


class Gatherer:
    def __init__(self) -> None:
        self._blocks: list[SampleBlock] = []
        self._sample_count = 0
        self._first_at = self._last_at = self._given_at = -math.inf
        self._last_age_s = 0.0

    def add(self, mail: Mail, mailboxes: list[Mailbox]) -> list[Mail]:
        """What is to be delivered now."""
        if not (isinstance(mail, Arrival) and isinstance(block := mail.reading, SampleBlock)):
            return [*self.flush(), mail]
        self._first_at, self._last_at = self._first_at if self._blocks else mail.at, mail.at
        self._last_age_s = mail.age_s
        self._blocks.append(block)
        self._sample_count += len(block.samples)
        held_s = max(mail.at - self._first_at, self._sample_count / block.signal.rate_hz)
        has_rested = mail.at >= self._given_at + _REST_PER_SENSOR_S * len(mailboxes)
        is_awaited = has_rested and any(e.awaited_count <= self._sample_count for e in mailboxes)
        return self.flush() if is_awaited or held_s >= _LONGEST_S else []

    def flush(self) -> list[Mail]:
        if not self._blocks:
            return []
        blocks, self._blocks, self._sample_count = self._blocks, [], 0
        self._given_at = self._last_at
        joined = replace(blocks[0], samples=np.concatenate([each.samples for each in blocks]))
        return [Arrival(joined, self._last_at, self._last_age_s)]
