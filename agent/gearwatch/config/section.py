"""What all sections of the YAML file have in common."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator


@dataclass(frozen=True)
class UnknownKey:
    """Replaces an unknown key's value, so that its error can name the keys that are allowed."""

    allowed: tuple[str, ...]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        unknown = UnknownKey(tuple(cls.model_fields))
        return {key: value if key in cls.model_fields else unknown for key, value in given.items()}


def config_folder(info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path.cwd()
    return folder


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return config_folder(info) / os.path.expanduser(path)  # noqa: PTH111 (Path's can raise)


def _must_exist(path: Path) -> Path:
    try:
        path.stat()
    except FileNotFoundError as error:
        hint = "A relative path starts at this file's folder"
        raise ValueError(f"{path} does not exist. {hint}") from error
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    return path


ConfigPath = Annotated[Path, AfterValidator(_beside_the_file)]
ExistingPath = Annotated[ConfigPath, AfterValidator(_must_exist)]


def fit_for(use: str, longest: int, marks: str) -> AfterValidator:
    """Checks a name that becomes part of others."""
    allowed = ", ".join(f"`{mark}`" for mark in f"_{marks[:-1]}") + f" and `{marks[-1]}`"

    def checked(name: str) -> str:
        if not re.fullmatch(rf"\w[\w{re.escape(marks)}]{{0,{longest - 1}}}", name):
            raise ValueError(
                f"{name!r} cannot be part of {use}. "
                f"Use up to {longest} letters, digits, {allowed}, starting with a letter or digit"
            )
        return name

    return AfterValidator(checked)
