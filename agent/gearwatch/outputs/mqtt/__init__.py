"""The MQTT output. Start at `output.py`: `outbox.py` picks a letter, `courier.py` sends it."""

from gearwatch.outputs.mqtt.output import MqttOutput

__all__ = ["MqttOutput"]
