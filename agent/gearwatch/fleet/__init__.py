"""Many machines, as seen from outside their agents."""

VERDICT_LIFE_S = 3.0
"""A machine's verdict comes once a second. After this long it is no longer true."""
