"""Reads passwords, tokens and keys. No error repeats what was given, since that may be one."""

import os
import re
import stat
from pathlib import Path

_MAX_FILE_BYTES = 2**20
_MAX_SECRET_BYTES = 2**16 - 1


def read_small_file(path: Path) -> bytes:
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode) or facts.st_size > _MAX_FILE_BYTES:
            raise ValueError(f"needs an ordinary file of up to {_MAX_FILE_BYTES >> 20} MB")
        return path.read_bytes()
    except FileNotFoundError:
        raise ValueError("no such file. A relative path starts at this file's folder") from None
    except OSError as error:
        raise ValueError(f"cannot read that file: {error.strerror}") from None


def secret_in_file(path: Path) -> str:
    try:
        return _one_line(read_small_file(path).decode("utf-8-sig"), "that file")
    except UnicodeDecodeError:
        raise ValueError("that file is not UTF-8 text. Save it as UTF-8") from None


def secret_in_environment(name: str) -> str:
    if not name.isprintable() or name not in os.environ:
        raise ValueError("no such environment variable is set. Give its name, without a `$`")
    return _one_line(os.environ[name], "that variable")


def _one_line(text: str, source: str) -> str:
    """Spaces are kept, since they may be part of a password."""
    lines = [line for line in re.split(r"[\r\n]+", text) if line.strip()]
    if len(lines) != 1:
        raise ValueError(f"{source} must hold the secret alone, and has {len(lines)} lines")
    if re.search("[\0\ud800-\udfff]", lines[0]) or len(lines[0].encode()) > _MAX_SECRET_BYTES:
        raise ValueError(f"{source} must hold UTF-8 text of under 64 kB")
    return lines[0]
