"""The `mqtt` section.

No message here repeats a value: people type a password where its file or variable belongs.
"""

import hashlib
import ipaddress
import re
import ssl
from pathlib import Path
from typing import Literal, NoReturn

from pydantic import (
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from gearwatch.config.credentials import read_small_file, secret_in_environment, secret_in_file
from gearwatch.config.section import ConfigPath, Section

_TLS_PORT = 8883


class MqttConfig(Section):
    """The broker."""

    model_config = ConfigDict(hide_input_in_errors=True)

    host: str = Field(default="localhost", description="Its name or address.")
    port: int = Field(default=1883, ge=1, le=65535, description="Its port; with TLS, 8883.")
    protocol: Literal["auto", "5", "3.1.1"] = Field(
        default="auto", description="`auto` tries MQTT 5 first, which alone reports refusals."
    )
    keepalive_s: int = Field(
        default=5,
        ge=2,
        le=3600,
        description="The broker notices a dead agent after 1.5 times this. The agent gives a "
        "silent broker half of it, and at least 2 s.",
    )
    tls: bool = Field(
        default=False,
        description="Encrypt, and verify the broker. On by default with port 8883, `ca_file` or "
        "`cert_file`.",
    )
    ca_file: ConfigPath | None = Field(
        default=None, description="The authorities to trust, as PEM. By default the system's."
    )
    cert_file: ConfigPath | None = Field(default=None, description="A client certificate, as PEM.")
    key_file: ConfigPath | None = Field(
        default=None,
        repr=False,
        description="Its key, with no passphrase. By default it is in `cert_file`.",
    )
    username: str | None = Field(default=None, repr=False, description="Who to log in as.")
    password_file: ConfigPath | None = Field(
        default=None, repr=False, description="A file whose one line is the password."
    )
    password_env: str | None = Field(
        default=None, repr=False, description="An environment variable that holds the password."
    )
    outbox_mb: int = Field(
        default=2000,
        ge=4,
        le=1_000_000,
        description="The most disk that undelivered messages take.",
    )
    commands: bool = Field(
        default=False, description="Obey commands from whoever may publish on the broker."
    )
    home_assistant: bool = Field(
        default=False, description="Appear in [Home Assistant](integrations.md#home-assistant)."
    )
    home_assistant_prefix: str = Field(
        default="homeassistant", description="Its discovery prefix, if that has been changed."
    )

    _password: SecretStr | None = PrivateAttr(default=None)
    _tls_digest: bytes = PrivateAttr(default=b"")

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def password(self) -> str | None:
        return self._password.get_secret_value() if self._password else None

    @property
    def way_to_broker(self) -> tuple[object, ...]:
        """Equal if a connection would be the same, down to what the files held when loaded."""
        login = (self.username, self._password, self.tls, self._tls_digest)
        return (self.address, self.protocol, self.keepalive_s, *login)

    def tls_context(self) -> ssl.SSLContext:
        """From the files as they are now, so that a renewed certificate needs no reload."""
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError:
            raise ValueError("`ca_file` holds no readable certificate in PEM form") from None
        if self.cert_file:
            try:
                context.load_cert_chain(self.cert_file, self.key_file, _refuse_passphrase)
            except OSError as error:
                raise ValueError(self._why_no_identity(self.cert_file, error)) from None
        return context

    def _why_no_identity(self, cert_file: Path, error: OSError) -> str:
        reason = getattr(error, "reason", None)
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            return "the key does not belong to the certificate in `cert_file`"
        if reason in ("EE_KEY_TOO_SMALL", "CA_KEY_TOO_SMALL", "CA_MD_TOO_WEAK"):
            return "the certificate in `cert_file` is too weak for today's TLS. Have a new one made"
        try:
            ssl.create_default_context(cafile=cert_file)
        except OSError:
            return "`cert_file` holds no readable certificate in PEM form"
        if self.key_file:
            return "`key_file` holds no readable private key in PEM form"
        return "`cert_file` holds no private key. Add `key_file`"

    @field_validator("host")
    @classmethod
    def _host_alone(cls, host: str) -> str:
        try:
            return host if re.fullmatch(r"[\w.-]+", host) else str(ipaddress.IPv6Address(host))
        except ValueError:
            raise ValueError(
                "give only a name or an address, such as broker.local; "
                "`port`, `tls` and `username` are apart"
            ) from None

    @field_validator("username")
    @classmethod
    def _fit_for_mqtt(cls, username: str | None) -> str | None:
        if username is not None and not (0 < len(username) <= 4096 and username.isprintable()):
            raise ValueError("needs one line of text, of up to 4096 characters")
        return username

    @field_validator("home_assistant_prefix")
    @classmethod
    def _starts_a_topic(cls, prefix: str) -> str:
        if not re.fullmatch(r"[\w.-]{1,64}(/[\w.-]{1,64}){0,7}/?", prefix):
            raise ValueError("give the first levels of a topic, such as `homeassistant`")
        return prefix.removesuffix("/")

    @field_validator("ca_file", "cert_file", "key_file", "password_file")
    @classmethod
    def _readable(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        if path:
            (secret_in_file if info.field_name == "password_file" else read_small_file)(path)
        return path

    @field_validator("password_env")
    @classmethod
    def _is_set(cls, name: str | None) -> str | None:
        if name is not None:
            secret_in_environment(name)
        return name

    @model_validator(mode="after")
    def _complete(self) -> "MqttConfig":
        if self.password_file and self.password_env:
            raise ValueError("keep only one of `password_file` and `password_env`")
        if (self.password_file or self.password_env) and not self.username:
            raise ValueError("a password needs a `username`")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs its `cert_file`")
        files = [path for path in (self.ca_file, self.cert_file, self.key_file) if path]
        if "tls" not in self.model_fields_set:
            object.__setattr__(self, "tls", bool(files) or self.port == _TLS_PORT)
        if files and not self.tls:
            raise ValueError("certificates are for TLS. Remove them, or `tls: false`")
        if self.tls:
            if "port" not in self.model_fields_set:
                object.__setattr__(self, "port", _TLS_PORT)
            self.tls_context()
            self._tls_digest = hashlib.sha256(b"\0".join(map(read_small_file, files))).digest()
        if self.password_file:
            self._password = SecretStr(secret_in_file(self.password_file))
        elif self.password_env:
            self._password = SecretStr(secret_in_environment(self.password_env))
        return self


def _refuse_passphrase() -> NoReturn:
    raise ValueError("the key has a passphrase. Save it without: openssl pkey -in OLD -out NEW")
