"""`gearwatch devices`."""

import json
from dataclasses import asdict
from typing import Any

from gearwatch.cli.options import Json
from gearwatch.cli.terminal import say

_HEADINGS = {"soundcard": "Sound cards", "daq": "DAQs", "camera": "Cameras"}
_NO_DAQ_LIBRARY = "(only a DAQ needs libuldaq: docs/vibration.md)"


def devices(as_json: Json = False) -> None:
    """List sound cards, DAQs and cameras, each with its line for the YAML file."""
    from gearwatch.commissioning.offers import held_devices, offers_of
    from gearwatch.sources.devices import list_devices

    found, held = list_devices(), held_devices()
    offers = offers_of(found)
    if as_json:
        every: list[Any] = [*found.sound_inputs, *found.daqs, *found.cameras]
        facts = {each.device: asdict(each) for each in every}
        listed = {
            kind: [facts[each.source["device"]] | {"source": each.source} for each in own]
            for kind, own in offers.items()
        }
        say(json.dumps(listed | {"held": held, "problems": found.problems}))
        return
    for kind, heading in _HEADINGS.items():
        in_use = [each for each in held if each["type"] == kind]
        say(heading if offers[kind] or in_use else f"{heading}: none found")
        for offer in offers[kind]:
            say(f"  {offer.source['device']}: {offer.about}\n    {offer.line}")
        for each in in_use:
            say(f"  {each['device']}: held by the agent for {each['machine']}, as {each['sensor']}")
        lacks_library = kind == "daq" and found.lacks_daq_library
        for problem in [_NO_DAQ_LIBRARY] if lacks_library else found.problems[kind]:
            say(f"  {problem}")
