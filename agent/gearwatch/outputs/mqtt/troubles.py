"""Why there is no connection to the broker, and what to do about it."""

import socket
import ssl
from dataclasses import dataclass
from typing import Literal

_NOT_YET_VALID, _EXPIRED = 9, 10
_OTHER_NAME = (62, 64)
"""OpenSSL's X509_V_ERR codes."""


@dataclass(frozen=True)
class Trouble:
    cause: str
    remedy: str
    kind: Literal["protocol", "hung up", "silence", "other"] = "other"
    topic: str | None = None
    """The one that is refused."""

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}"


_CHECK_THE_WAY = "Check `host` and `port`, that the broker runs, and any firewall on the way"
SILENCE = Trouble("it does not answer", _CHECK_THE_WAY, "silence")
NOT_MQTT = Trouble("what answers does not speak MQTT", "Check `port` and `tls`", "hung up")


def of_connecting(error: Exception) -> Trouble:
    match error:
        case ssl.SSLCertVerificationError(verify_code=code, verify_message=why):
            remedy = "Set `ca_file` to the certificate of the authority that signed it"
            if code in (_NOT_YET_VALID, _EXPIRED):
                remedy = "Check this computer's clock, then the certificate's dates"
            elif code in _OTHER_NAME:
                remedy = "Set `host` to a name that the certificate lists"
            return Trouble(f"its certificate cannot be trusted: {why.rstrip('.')}", remedy)
        case ssl.SSLError() | ConnectionResetError():
            why = getattr(error, "reason", None) or "the connection closed"
            remedy = (
                "Check that `port` is the broker's TLS port, and whether it wants a `cert_file`"
            )
            return Trouble(f"TLS failed: {why.lower().replace('_', ' ')}", remedy)
        case socket.gaierror() | UnicodeError():
            return Trouble("its name is not known", "Check `host`, and this computer's DNS")
        case TimeoutError():
            return Trouble(SILENCE.cause, SILENCE.remedy)
        case OSError():
            return Trouble(str(error.strerror or error).lower(), _CHECK_THE_WAY)
    return Trouble(str(error), "Check the `mqtt` section")


def of_refusal(reason: str) -> Trouble:
    cause = f"it refuses the connection: {reason}"
    if reason == "Unsupported protocol version":
        return Trouble(cause, "Set `protocol` to `auto`", "protocol")
    if reason in ("Not authorized", "Bad user name or password"):
        return Trouble(cause, "Check `username`, the password and the client certificate")
    return Trouble(cause, "See the broker's log")


def of_hanging_up(reason: str, *, uses_tls: bool) -> Trouble:
    if reason == "Keep alive timeout":
        return SILENCE
    cause = "the connection closed" + ("" if reason == "Unspecified error" else f": {reason}")
    wish = "a `cert_file` that it trusts" if uses_tls else "`tls: true` on this port"
    return Trouble(cause, f"If that goes on, see the broker's log: it may want {wish}", "hung up")


def of_subscribing(refusal: str) -> Trouble:
    return Trouble(f"it refuses a subscription: {refusal}", "Let this user read those topics")


def of_publishing(topic: str, reason: str) -> Trouble:
    remedy = "Check the broker's access list and limits"
    return Trouble(f"it refuses {topic}: {reason}", remedy, topic=topic)
