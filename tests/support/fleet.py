"""A simulated rig that has something to say on every topic, and a recording of its traffic."""

from contextlib import closing

from gearwatch.demo.show import BUNDLES
from tests.support.commands import Daemon, thermal, vibration, write_config
from tests.support.mqtt import Mosquitto, Subscriber

SENSORS = {
    "housing": vibration(BUNDLES / "ect.gwm", type="simulator"),
    "camera": thermal(BUNDLES / "mspnet.gwm", type="simulator")
    | {"max_warm_up_s": 0, "regions": {"bearing": {"box": [0.1, 0.4, 0.3, 0.6]}}},
}
_GEARS = {"sun_teeth": 20, "planet_teeth": 40, "ring_teeth": 100, "planets": 3}
SETTINGS = {"runtime": "cpu", "drivetrain": {"stages": [{"planetary": _GEARS}]}}


def recorded_traffic(folder, until):
    """What a real agent publishes, from its start until `until(subscriber)` returns."""
    broker = Mosquitto(folder).start()
    try:
        with (
            closing(Subscriber(broker.port)) as subscriber,
            closing(Daemon(write_config(folder, broker.port, SENSORS, **SETTINGS))),
        ):
            until(subscriber)
            return list(subscriber.messages)
    finally:
        broker.kill()
