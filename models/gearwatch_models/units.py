"""Constants of physics. It imports nothing, so a device's child process can afford it."""

STANDARD_GRAVITY_M_S2 = 9.80665
