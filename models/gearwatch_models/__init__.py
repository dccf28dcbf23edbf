"""The pure path from samples or frames to one sensor's verdict."""

import os

# ONNX Runtime's wheels report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
