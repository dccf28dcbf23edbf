"""The names and units by which files say what a column or a number is."""

import re

from gearwatch_calibration.recordings.contents import Rate
from gearwatch_calibration.recordings.timing import SLOWEST_HZ, rate_of_step
from gearwatch_models.units import STANDARD_GRAVITY_M_S2

_LENGTHS_M = {"m": 1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# U+FFFD is what becomes of ² or µ from a Windows code page.
_PER_S2 = re.compile(r"(m|cm|mm|in|ft)(?:/s(?:ec)?(?:\^?2|\*\*2|²|\ufffd|/s)|[*·.]?s\^?-2)")
_SECONDS = {
    r"h|hrs?|hours?|stunden?": 3600.0,
    r"mins?|minutes?|minuten": 60.0,
    r"s|secs?|seconds?|sek|sekunden?": 1.0,
    r"ms|msecs?|millis|milli-?se[ck]\w*": 1e-3,
    r"[uµμ\ufffd]-?(?:s|secs?|seconds?)|micros|mi[ck]ro-?se[ck]\w*": 1e-6,
    r"ns|nsecs?|nanos|nano-?se[ck]\w*": 1e-9,
}
_RPM = r"rpm|1/min|u/min|r/min|min\^?-1|rev/min|drehzahl"
_OTHER_UNIT = re.compile(
    rf"-|1|[mk]?(?:v|volts?|n|nm|pa|hz)|newtons?|[muµ]?m(?:/s)?|bar|.?c|%|counts?|eu|{_RPM}"
    r"|sequence|samples?|raw|none"
)
_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^][]*)\]|\(([^()]*)\))")
_TRAILING = re.compile(r"(.+?)(?:\s+in\s+|\s*[/:,]\s*|\s+)(\S+)")
_ACCELERATION_IN = re.compile(r"(?:.*(?:acc|vib).*|a?_?[xyz])_(m?g|m_?s2|mps2)", re.IGNORECASE)
_TIME = (
    r"time|times|timestamps?|datetime|elapsed"
    r"|zeit|zeitstempel|uhrzeit|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間"
)
_COUNTER = re.compile(
    r"#|unnamed: \d+|(?:(?:sample|row|scan|point|packet)[ _]?)?"
    r"(?:index|idx|id|no\.?|nr\.?|number|num|count|counter|#)|row|scan|seq|sequence"
)
_RATE = re.compile(
    r"(?:sampl(?:e|ing)|scan|data|abtast) ?(?:rate|freq|frequency|frequenz)|f ?s|sr|srate|rate"
    r"|sampled at|samples per second"
)
_STEP = re.compile(
    r"(?:sampl(?:e|ing)|time|abtast) ?(?:intervall?|period|step|increment)|d ?t|delta ?[tx]"
    r"|(?:[xt] ?)?increment|tinterval|ts"
)
_HERTZ = re.compile(r"([km]?)(?:hz|sa?/s(?:ec)?|sps|samples/s\w*)|")


def g_per(unit: str) -> float | None:
    plain = unit.lower().replace(" ", "")
    if found := _PER_S2.fullmatch(plain):
        return _LENGTHS_M[found[1]] / STANDARD_GRAVITY_M_S2
    return {"g": 1.0, "gs": 1.0, "g's": 1.0, "gn": 1.0, "mg": 1e-3}.get(plain)


def seconds_per(unit: str) -> float | None:
    return next((s for words, s in _SECONDS.items() if re.fullmatch(words, unit.lower())), None)


def is_unit(text: str) -> bool:
    return bool(g_per(text) or seconds_per(text) or _OTHER_UNIT.fullmatch(text.lower()))


def name_and_unit(heading: str) -> tuple[str, str]:
    """Of `a1 [g]`, `Time (ms)`, `t/s`, `Zeit in s` or `acc_x_g`."""
    heading = heading.strip()[:200]
    if (found := _BRACKETED.fullmatch(heading)) and (found[2] or is_unit(found[3] or "")):
        return found[1], (found[2] or found[3]).strip()
    if found := _ACCELERATION_IN.fullmatch(heading):
        return heading, found[1] if g_per(found[1]) else "m/s2"
    if found := _TRAILING.fullmatch(heading):
        name, unit = found.groups()
        # `Sensor G` and `Bearing H` have no unit.
        if (g_per(unit) and unit != "G") or (seconds_per(unit) and is_time(name, or_short=True)):
            return name, unit
    return heading, ""


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|RPM)", " ", name).lower())


def is_time(name: str, *, or_short: bool = False) -> bool:
    """Whether time is a word of the name. CWRU's signals, such as `X118_DE_time`, have it too."""
    pattern = f"{_TIME}|ts?|x" if or_short else _TIME
    return any(re.fullmatch(pattern, word) for word in words_of(name))


def is_only_time(name: str) -> bool:
    pattern = f"{_TIME}|stamp|rel|relative|abs|absolute|date|unix|epoch|utc|in"
    others = [word for word in words_of(name) if not re.fullmatch(pattern, word)]
    return is_time(name) and all(map(seconds_per, others))


def time_unit_s(name: str, unit: str) -> float | None:
    """From the unit, or from a name such as `time_ms` or `Seconds`."""
    *rest, last = words_of(name) or [""]
    is_named = is_time(name, or_short=True) if rest else len(last) > 1
    return seconds_per(unit) or (seconds_per(last) if is_named else None)


def is_counter(name: str) -> bool:
    return bool(_COUNTER.fullmatch(name.lower()))


def is_frequency(name: str, unit: str) -> bool:
    return unit.lower() in ("hz", "khz") or bool(re.match(r"freq|f_?hz", name.lower()))


def is_speed(name: str) -> bool:
    """Not `high speed shaft`, which is where an accelerometer sits."""
    return bool(re.search(r"(?<!high )(?<!low )\bspeed\b", " ".join(words_of(name))))


def is_rpm(name: str, unit: str = "") -> bool:
    if unit:
        return bool(re.fullmatch(_RPM, unit.lower()))
    return bool(
        re.search(r"(?:^|(?<![a-z])(?<!\d)|x\d+)(?:rpm|drehzahl)$|^rpm\b", " ".join(words_of(name)))
    )


def stated_rate(name: str, value: float, unit: str = "", error: float = 0) -> Rate | None:
    """If the name is that of a sample rate or of a step. `error` is how the value was rounded."""
    words = words_of(name)
    if not unit and len(words) > 1 and (_HERTZ.fullmatch(words[-1]) or seconds_per(words[-1])):
        unit = words.pop()
    endings = [" ".join(words[-count:]) for count in (1, 2, 3)]
    # `Baud rate` and `shaft_rate` are other rates.
    endings = [each for each in endings if len(words) == 1 or each not in ("rate", "increment")]
    rate = None
    if not 0 < value < 1e12:
        return None
    if any(map(_RATE.fullmatch, endings)) and (hertz := _HERTZ.fullmatch(unit.lower())):
        rate = Rate(value * {"k": 1e3, "m": 1e6}.get(hertz[1], 1))
    elif any(map(_STEP.fullmatch, endings)) and (factor := seconds_per(unit or "s")):
        rate = rate_of_step(value * factor, error * factor)
    return rate if rate and rate.hz >= SLOWEST_HZ else None


def the_rate(rates: list[Rate | None]) -> Rate | None:
    """None if they disagree."""
    stated = sorted(filter(None, rates), key=lambda each: each.slack)
    agree = all(abs(each.hz / stated[0].hz - 1) <= each.slack + 1e-6 for each in stated)
    return stated[0] if stated and agree else None
