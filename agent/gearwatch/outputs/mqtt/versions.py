"""Finds the MQTT version that a broker speaks."""

from paho.mqtt.enums import MQTTProtocolVersion

from gearwatch.outputs.mqtt.link import V5, V311
from gearwatch.outputs.mqtt.troubles import Trouble


class VersionChoice:
    """Slow to settle for 3.1.1, in which a refused message passes for delivered."""

    def __init__(self, setting: str) -> None:
        self.protocol: MQTTProtocolVersion = V311 if setting == "3.1.1" else V5
        self._is_automatic = setting == "auto"
        self._is_settled = self._is_a_guess = self._has_guessed_before = False

    def failed(self, trouble: Trouble) -> bool:
        """Of an attempt to connect. Whether another version is worth trying at once."""
        is_refused = trouble.kind == "protocol"
        if not self._is_automatic or (self._is_settled and not is_refused):
            return False
        # Some brokers answer a version that they lack by hanging up, or not at all.
        falls_back = self.protocol == V5 and trouble.kind != "other"
        self.protocol = V311 if falls_back else V5
        self._is_settled, self._is_a_guess = False, falls_back and not is_refused
        return falls_back

    def succeeded(self) -> bool:
        """Whether to keep the connection. MQTT 5 may only have met the end of an outage."""
        if self._is_a_guess and not self._has_guessed_before:
            self.protocol, self._is_a_guess, self._has_guessed_before = V5, False, True
            return False
        self._is_settled = True
        return True
