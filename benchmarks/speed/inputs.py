"""Simulated rigs that nothing was tuned to: each run draws its own."""

import random

from gearwatch.config.simulator import Rig

_FAULTS = ("chipped", "miss", "root", "surface", "ball", "combo", "inner", "outer")
KINDS = ("healthy", "faulty", "unknown")


def fresh_rig(kind: str) -> Rig:
    """The demo's models know 20, 30 and 40 Hz."""
    return Rig(
        seed=random.randrange(1000, 2**32),
        fault=random.choice(_FAULTS) if kind == "faulty" else "healthy",
        speed_hz=random.choice((25, 35) if kind == "unknown" else (20, 30, 40)),
        load=random.uniform(0.2, 0.8),
    )
