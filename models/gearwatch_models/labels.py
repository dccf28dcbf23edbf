"""Class names, and other text that a bundle carries."""

import re
from difflib import get_close_matches

from gearwatch_models.errors import InputError

HEALTHY = "healthy"
_MAX_LENGTH, _MAX_TEXT_LENGTH = 100, 1000
_SPELLINGS_OF_HEALTHY = {HEALTHY, "health", "normal"}
_STRAY_MARKS = " .,;:'\""
_DENIAL = re.compile(r"\b(?:un|ab|no[nt]) ?(?:health|normal|ok|good|nominal)\w*|\b(?:a|sub)normal")
_HINT_OF_HEALTH = re.compile(
    r"health|normal|\b(?:ok|okay|good|nominal|base ?line|intact|undamaged|none)\b"
    r"|\b(?:non?|without) ?(?:fault|defect|damage)|(?:fault|defect|damage) ?(?:free|less)"
)


def canonical_label(name: str) -> str:
    """Of one that a user gives."""
    label = stored_label(name)
    if label != HEALTHY and _may_mean_healthy(label):
        raise InputError(
            f"the label `{label}` is unclear: it would be learnt as a fault. If the machine had "
            "none, write just `healthy`, for every load and run. Otherwise name only the fault"
        )
    return label


def stored_label(name: str) -> str:
    """All that a bundle's labels are held to, so that no later guess can keep one from opening."""
    name = name.strip()
    if not name or not name.isprintable() or len(name) > _MAX_LENGTH:
        raise InputError(
            f"the label {name[:_MAX_LENGTH]!r} is empty, is over {_MAX_LENGTH} characters long, or "
            "holds an invisible one. Type it again"
        )
    return HEALTHY if means_healthy(name) else name


def plain_text(text: str) -> str:
    """One line that can neither steer a terminal nor flood a log."""
    return "".join(each if each.isprintable() else "?" for each in text[:_MAX_TEXT_LENGTH])


def means_healthy(name: str) -> bool:
    return name.strip().strip(_STRAY_MARKS).lower() in _SPELLINGS_OF_HEALTHY


def _may_mean_healthy(name: str) -> bool:
    """Such as `healthy_2`, `NormalRun`, `no fault` or `helthy`; but not `abnormal`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    rest = _DENIAL.sub("", " ".join(words))
    return bool(
        _HINT_OF_HEALTH.search(rest)
        or means_healthy("".join(words))
        or get_close_matches(HEALTHY, rest.split(), cutoff=0.85)
    )
