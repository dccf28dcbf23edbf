"""Network cameras on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import cv2
import numpy as np


class _HttpCamera:
    def __init__(self, content_type):
        self.connections = 0
        self._closed = False
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.connections += 1
                self.send_response(200)
                self.send_header("Content-Type", content_type)
                self.end_headers()
                with suppress(OSError):
                    camera._stream(self.wfile)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._closed = True
        self._server.shutdown()
        self._server.server_close()


class RadiometricCamera(_HttpCamera):
    """Loops frames in degrees C as raw 16-bit hundredths of a kelvin, nine a second."""

    def __init__(self, frames_c):
        self._frames = [np.round((each + 273.15) * 100).astype("<u2") for each in frames_c]
        super().__init__("video/x-yuv4mpeg")

    def _stream(self, output):
        height, width = self._frames[0].shape
        output.write(f"YUV4MPEG2 W{width} H{height} F9:1 Ip A1:1 Cmono16\n".encode())
        for frame in cycle(self._frames):
            if self._closed:
                return
            output.write(b"FRAME\n" + frame.tobytes())
            time.sleep(1 / 9)


class NetworkCamera(_HttpCamera):
    """Motion JPEG. Set `picture` (BGR), `stalled` or `frozen` at any time."""

    def __init__(self, picture):
        self.picture, self.stalled, self.frozen = picture, False, False
        super().__init__("multipart/x-mixed-replace; boundary=frame")

    def _stream(self, output):
        rng = np.random.default_rng(0)
        while not self._closed:
            time.sleep(0.04)
            if self.stalled:
                continue
            noise = 0 if self.frozen else rng.integers(-2, 3, self.picture.shape)
            pixels = np.clip(self.picture.astype(int) + noise, 0, 255).astype(np.uint8)
            jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            output.write(head.encode() + jpeg + b"\r\n")


def warm_scene_c(height=12, width=16, seed=0):
    """A warm part on a background at room temperature, to 0.01 C and with a sensor's noise."""
    down, across = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    part = 25 * np.exp(-4 * ((down - 0.2) ** 2 + (across + 0.3) ** 2))
    return np.round(21 + part + np.random.default_rng(seed).normal(0, 0.1, part.shape), 2)


def lepton_frame(celsius, *, telemetry=True, step_k=0.01, tlinear=True, shutter=3, uptime_ms=9000):
    """As the datasheet lays it out. `shutter` is 0 never, 1 imminent, 2 running or 3 done."""
    counts = np.round((celsius + 273.15) / step_k).astype(np.uint16)
    if not telemetry:
        return counts
    a, b, c, padding = np.zeros((4, 80), np.uint16)
    a[:4] = 0x0E00, uptime_ms, 0, 0x0808 | shutter << 4
    c[48:50] = tlinear, step_k == 0.01
    words = np.concatenate([a, b, c, padding] if counts.shape[1] == 160 else [a, b, c])
    return np.vstack([counts, words.reshape(-1, counts.shape[1])])


def tc001_frame(celsius):
    """As OpenCV gives it: (384, 256, 2) bytes."""
    grey = 0x8000 + np.clip(4 * celsius, 0, 255)
    words = np.vstack([grey, np.round((celsius + 273.15) * 64)]).astype("<u2")
    return words.view(np.uint8).reshape(384, 256, 2)
