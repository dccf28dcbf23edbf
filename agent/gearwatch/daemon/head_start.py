"""The first steps of a start. They import little, so that devices open while the rest loads."""

from contextlib import ExitStack

from gearwatch.config.machine import MachineConfig
from gearwatch.pipeline.devices import devices_for
from gearwatch.pipeline.feed import Feed
from gearwatch.sources.table import SourceConfig
from gearwatch.store.folder import claimed, state_folder


class HeadStart:
    """Claims the state folder, then reads the devices. What they give is dropped for now.

    Programs and recordings are not started, since their first samples would be lost.
    """

    def __init__(self, config: MachineConfig) -> None:
        self.state_folder = state_folder(config)
        self.feeds: dict[SourceConfig, Feed] = {}
        driven = {
            name: sensor.source
            for name, sensor in config.sensors.items()
            if getattr(sensor.source, "has_a_driver", False)
        }
        with ExitStack() as closer:
            closer.enter_context(claimed(self.state_folder))
            closer.callback(self._end_feeds)
            for device in devices_for(driven, config):
                feed = self.feeds[device.config] = Feed(device.make_source())
                feed.start()
            self._closer = closer.pop_all()

    def close(self) -> None:
        self._closer.close()

    def _end_feeds(self) -> None:
        """Those that a pipeline has ended take no time."""
        for feed in self.feeds.values():
            feed.stop()
        for feed in self.feeds.values():
            feed.join()
