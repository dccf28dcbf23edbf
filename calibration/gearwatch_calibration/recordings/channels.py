"""Finds the channels that a user chose, or a bundle remembers, among a file's signals."""

import re

from gearwatch_calibration.recordings.words import name_and_unit, words_of
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Channel

_NUMBER_AND_NAME = re.compile(r"([1-9]\d*)=(.+)", re.DOTALL)


def to_remember(place: int, name: str) -> Channel:
    """`2=axial` is found by its name, and in a file without names by its number."""
    return f"{place + 1}={name}" if name else place + 1


def same_name(name: str) -> str:
    """Without a recording's number: CWRU's `X097_DE_time` is `X118_DE_time`."""
    return re.sub(r"^x\d{3,}_", "", name.casefold())


def is_same_channel(one: Channel, other: Channel) -> bool:
    """Of two that were remembered: by name if both have one, else by number."""
    names = [same_name(str(each).partition("=")[2]) for each in (one, other)]
    return names[0] == names[1] if all(names) else _number(one) == _number(other)


def find_places(
    channels: tuple[Channel, ...], names: list[str], *, is_remembered: bool
) -> list[int]:
    found = [_by_name(channel, names) for channel in channels]
    numbers = [_number(channel) or 0 for channel in channels]
    # A model of all channels takes a file that calls them otherwise, in their order.
    if is_remembered and not any(found) and sorted(numbers) == list(range(1, len(names) + 1)):
        return [number - 1 for number in numbers]
    places = []
    for channel, number, matches in zip(channels, numbers, found, strict=True):
        if number and number <= len(names) and (isinstance(channel, int) or not any(names)):
            matches = [number - 1]
        if len(matches) != 1:
            raise InputError(
                f"it has {'more than one' if matches else 'no'} channel {channel}; it has "
                f"{listing(names)}. Choose with --channels, or with `channels` in the YAML."
            )
        places += matches
    if len(set(places)) < len(places):
        raise InputError(f"a channel is chosen twice; it has {listing(names)}")
    return places


def places_in_copy(remembered: tuple[Channel, ...], copied: tuple[Channel, ...]) -> list[int]:
    """A copy with just as many other channels is whole, as its sensor gave it to the model."""
    found = [
        [place for place, own in enumerate(copied) if is_same_channel(each, own)]
        for each in remembered
    ]
    if set(remembered) <= set(copied):  # a name may come twice
        return [copied.index(each) for each in remembered]
    places = [matches[0] for matches in found if len(matches) == 1]
    if len(set(places)) == len(remembered):
        return places
    if len(copied) == len(remembered):
        return list(range(len(copied)))
    raise InputError(
        f"it was recorded from channel {', '.join(map(str, copied))} of a file, not from channel "
        f"{', '.join(map(str, remembered))}. Choose with --channels, or with `channels` in the YAML"
    )


def listing(names: list[str]) -> str:
    if not any(names):
        return f"{len(names)}, numbered from 1"
    return ", ".join(
        f"{number} ({name})" if name else str(number) for number, name in enumerate(names, 1)
    )


def _number(channel: Channel) -> int | None:
    if isinstance(channel, int):
        return channel
    return int(found[1]) if (found := _NUMBER_AND_NAME.fullmatch(channel)) else None


def _by_name(channel: Channel, names: list[str]) -> list[int]:
    """The whole name, or else some of its words, such as `DE` for `X118_DE_time`."""
    if isinstance(channel, int):
        return []
    both = _NUMBER_AND_NAME.fullmatch(channel)
    wanted = both[2] if both else name_and_unit(channel)[0]
    part = f" {' '.join(words_of(wanted))} "
    matches = (
        [place for place, name in enumerate(names) if name == wanted]
        or [place for place, name in enumerate(names) if same_name(name) == same_name(wanted)]
        or [
            p
            for p, name in enumerate(names)
            if not both and name and part in f" {' '.join(words_of(name))} "
        ]
    )
    return [int(both[1]) - 1] if both and int(both[1]) - 1 in matches else matches
