"""The `web` section.

No message here repeats a value: people type the token where its file or variable belongs.
"""

import ipaddress
import re
from typing import Annotated

from pydantic import AfterValidator, Field, PrivateAttr, SecretStr, field_validator, model_validator

from gearwatch.config.credentials import secret_in_environment, secret_in_file
from gearwatch.config.section import ConfigPath, Section
from gearwatch_models.errors import InputError

DEFAULT_PORT = 8420
_MAKE_ONE = "Make one with: openssl rand -hex 16"


def _name_alone(name: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?", name, re.ASCII):
        raise ValueError("give only a name, such as rig1.example.com, without `http://` or a port")
    return name.lower().rstrip(".")


class WebConfig(Section):
    """The server for [the live page](page.md), `/metrics` and `/health`."""

    host: str = Field(
        default="127.0.0.1",
        description="The address to listen on; `0.0.0.0` is all. Any but loopback needs a token.",
    )
    port: int = Field(default=DEFAULT_PORT, ge=1, le=65535, description="One for each machine.")
    token_file: ConfigPath | None = Field(
        default=None, repr=False, description="A file whose one line is the token."
    )
    token_env: str | None = Field(
        default=None, repr=False, description="An environment variable that holds the token."
    )
    names: list[Annotated[str, AfterValidator(_name_alone)]] = Field(
        default=[],
        max_length=32,
        description="Names by which browsers reach the device, beside [its own](page.md#access).",
    )

    _token: SecretStr | None = PrivateAttr(default=None)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def read_token(self) -> str | None:
        """Not on loading, since commands that serve nothing may run as a user who cannot.

        It is read once, so the token that was checked is the one in force, and counts in `==`.
        """
        if self._token:
            return self._token.get_secret_value()
        key = "token_file" if self.token_file else "token_env"
        try:
            if self.token_file:
                token = secret_in_file(self.token_file).strip()
            elif self.token_env:
                token = secret_in_environment(self.token_env).strip()
            else:
                return None
        except ValueError as error:
            raise InputError(f"web.{key}: {error}") from None
        # These pass unchanged through a link and a header.
        if not re.fullmatch(r"[A-Za-z0-9._~+/=-]{16,512}", token):
            raise InputError(
                f"web.{key}: a token is 16 to 512 letters, digits and `._~+/=-`. {_MAKE_ONE}"
            )
        self._token = SecretStr(token)
        return token

    @field_validator("host")
    @classmethod
    def _is_an_address(cls, host: str) -> str:
        try:
            return str(ipaddress.ip_address("127.0.0.1" if host == "localhost" else host))
        except ValueError:
            raise ValueError(
                "give one of this device's addresses, such as 127.0.0.1, or 0.0.0.0 for all; "
                "`port` and `names` are apart"
            ) from None

    @model_validator(mode="after")
    def _is_guarded(self) -> "WebConfig":
        if self.token_file and self.token_env:
            raise ValueError("keep only one of `token_file` and `token_env`")
        if not (self.token_file or self.token_env or ipaddress.ip_address(self.host).is_loopback):
            raise ValueError(
                f"others can reach {self.host}, so it needs `token_file` or `token_env`. "
                + _MAKE_ONE
            )
        return self
