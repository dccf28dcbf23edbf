"""Shows live levels on standard error: a meter on a terminal, plain lines in a log."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.live import Live
from rich.text import Text

from gearwatch.commissioning.levels import describe_frame, joined, levels_of
from gearwatch.commissioning.listening import Listener
from gearwatch.control.news import News
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.checks import find_defect

_REDRAW_S = 0.2
_BAR_CELLS, _BAR_DB = 20, 60
_FEWEST_SAMPLES = 64


@contextmanager
def meter(
    listeners: Mapping[str, Listener], seconds: float, log_every_s: float
) -> Iterator[Callable[[], None]]:
    """Gives a function to call as often as may be."""
    console = Console(stderr=True, markup=False, highlight=False)
    due_at = time.monotonic() + (0 if console.is_terminal else log_every_s)

    def update() -> None:
        nonlocal due_at
        if time.monotonic() < due_at:
            return
        due_at = time.monotonic() + (_REDRAW_S if console.is_terminal else log_every_s)
        lines = [
            f"{name} {each.progress_s:.0f}/{seconds:.0f} s: {level}"
            for name, each in listeners.items()
            if not each.is_done
            for level in _levels(each.last_heard, with_bar=console.is_terminal)
        ]
        if console.is_terminal:
            live.update(Text("\n".join(lines)), refresh=True)
        elif lines:
            console.print("\n".join(lines), soft_wrap=True)

    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    with live if console.is_terminal else nullcontext():
        yield update


def _levels(news: News, *, with_bar: bool) -> list[str]:
    if not news.pieces:
        return ["waiting for data"]
    if isinstance(frame := news.pieces[-1].reading, Frame):
        return [frame.find_defect() or describe_frame(frame)]
    samples, signal = joined(news.pieces)
    lines = []
    for channel, levels in zip(samples.T, levels_of(samples, signal), strict=True):
        words = str(levels)
        if with_bar and signal.full_scale:
            unused_db = math.inf if levels.headroom_db is None else levels.headroom_db
            cells = round(_BAR_CELLS * min(max(1 - unused_db / _BAR_DB, 0), 1))
            words = f"[{'#' * cells:<{_BAR_CELLS}}] {words}"
        is_enough = len(channel) >= _FEWEST_SAMPLES
        defect = find_defect(channel[None], signal.full_scale) if is_enough else None
        lines.append(f"{words}; {defect}" if defect else words)
    return lines
