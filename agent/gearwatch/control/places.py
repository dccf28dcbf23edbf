"""Where agents listen. Each socket is named after its agent's state folder, which is its own."""

import hashlib
import os
from pathlib import Path

MAX_COMMAND_BYTES = 16 * 2**10

_SERVICES, _TEMPORARY = Path("/run/gearwatch"), Path("/tmp")


def _own_folder() -> Path:
    # Not XDG_RUNTIME_DIR, which goes at logout while an agent started by hand runs on.
    return Path(os.environ.get("RUNTIME_DIRECTORY") or _TEMPORARY / f"gearwatch-{os.getuid()}")


def socket_for(state_folder: Path) -> Path:
    return _own_folder() / f"{hashlib.sha256(os.fsencode(state_folder)).hexdigest()[:12]}.sock"


def socket_folders() -> list[Path]:
    """This user's, then those of the services. With RUNTIME_DIRECTORY set, that one alone."""
    own = _own_folder()
    if "RUNTIME_DIRECTORY" in os.environ:
        return [own]
    # Anybody can make a folder of that name, and answer there in an agent's place.
    is_ours = own.exists() and own.lstat().st_uid == os.getuid()
    return [own] * is_ours + sorted(_SERVICES.glob("*/"))
