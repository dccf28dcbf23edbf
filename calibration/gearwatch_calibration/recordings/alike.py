"""Opens recordings that are learnt together, so that each channel is the same one in all."""

from dataclasses import replace
from pathlib import Path

from gearwatch_calibration.recordings.channels import (
    is_same_channel,
    listing,
    same_name,
    to_remember,
)
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions, Recording
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Channel


def open_alike(
    paths: list[Path], options: ReadOptions
) -> tuple[list[Recording], tuple[Channel, ...]]:
    """Also gives the channels as a bundle should remember them."""
    recordings = [open_recording(path, options) for path in paths]
    first = next((each for each in recordings if any(each.names)), recordings[0])
    named = _as_remembered(first)
    for index, other in enumerate(recordings):
        if len(other.channels) != len(first.channels):
            raise InputError(
                f"{first.path} has {len(first.channels)} channel(s) and {other.path} has "
                f"{len(other.channels)}. Choose the ones to learn from with --channels."
            )
        if (
            not options.channels
            and _chosen(other) != _chosen(first)
            and sorted(_chosen(other)) == sorted(_chosen(first))
        ):
            recordings[index] = open_recording(other.path, replace(options, channels=named))
    orders = {(*each.names, *each.columns): each for each in recordings if any(each.names)}
    for one in orders.values():
        for other in orders.values():
            if _has_elsewhere(other, _chosen(one)):
                raise InputError(
                    f"{one.path} has the channels {listing(one.names)}, but {other.path} has "
                    f"{listing(other.names)}. Choose them by name with --channels."
                )
    agree = all(_chosen(each) == _chosen(first) for each in orders.values())
    channels = named if orders and agree else first.channels
    return recordings, _original_channels(recordings, channels)


def require_the_sensors_order(recordings: list[Recording]) -> None:
    """Live, and from its later recordings, a new model gets a device's channels in that order."""
    for each in recordings:
        is_of_a_device = each.notes and not each.original_channels
        if is_of_a_device and sorted(each.columns) == list(range(len(each.names))) != each.columns:
            raise InputError(
                f"{each.path} has its channels in the order in which its sensor gives them to a "
                "model, and --channels would learn them in another. Give them in rising order, or "
                "change `channels` in the YAML and record again"
            )


def common_scale_g(recordings: list[Recording]) -> float | None:
    by_knowledge = {bool(each.signal.scale_g): each.path for each in reversed(recordings)}
    if len(by_knowledge) > 1:
        raise InputError(
            f"{by_knowledge[True]} states its scale in g, but {by_knowledge[False]} does not. "
            "Give the scale of such files with --scale"
        )
    return recordings[0].signal.scale_g


def _original_channels(
    recordings: list[Recording], otherwise: tuple[Channel, ...]
) -> tuple[Channel, ...]:
    """A model that is learnt from a replay's recording will be given files like the replayed."""
    copies = {own: each.path for each in recordings if (own := each.original_channels)}
    if not copies:
        return otherwise
    first, path = next(iter(copies.items()))
    for other in recordings:
        own = other.original_channels or (() if other.notes else _as_remembered(other))
        if not all(map(is_same_channel, first, own)):
            raise InputError(
                f"{path} was recorded from channel {', '.join(map(str, first))} of a file, but "
                f"{other.path} gives channel {', '.join(map(str, own))}. Choose the same with "
                "--channels, or leave one of them out"
            )
    return first


def _as_remembered(recording: Recording) -> tuple[Channel, ...]:
    return tuple(to_remember(place, recording.names[place]) for place in recording.columns)


def _chosen(recording: Recording) -> list[str]:
    return [same_name(signal.name) for signal in recording.chosen]


def _has_elsewhere(recording: Recording, wanted: list[str]) -> bool:
    present = set(map(same_name, recording.names)) - {""}
    pairs = zip(wanted, _chosen(recording), strict=True)
    return any(name != chosen and name in present for name, chosen in pairs)
