"""The peer: what a capable user would write with torch, OpenCV and paho, on the paper's networks.

Arguments: the sound card's name, the camera's address and the broker's port.
"""

import json
import queue
import sys
import threading
import time

import cv2
import numpy as np
import paho.mqtt.client as paho
import sounddevice
import soxr
import torch

from gearwatch_models.networks.ect import Ect
from gearwatch_models.networks.mspnet import MspNet
from gearwatch_models.shapes import PAPER_ECT, PAPER_MSPNET

CARD_HZ, MODEL_HZ, WINDOW, HOP = 48_000, 5120, 2048, 1024


def watch(camera: cv2.VideoCapture, network: MspNet, client: paho.Client) -> None:
    prototypes, due_at = None, 0.0
    while camera.grab():
        if time.monotonic() < due_at:
            continue
        due_at = max(due_at + 1, time.monotonic() + 0.5)
        celsius = camera.retrieve()[1].astype(np.float32) / 100 - 273.15
        picture = torch.from_numpy(cv2.resize(celsius / 100, (224, 224))).expand(1, 3, -1, -1)
        with torch.inference_mode():
            embedding = network(picture)
            prototypes = embedding.repeat(6, 1) if prototypes is None else prototypes
            shares = (-torch.cdist(embedding, prototypes)).softmax(1)[0].tolist()
        said = {"probabilities": shares, "max": float(celsius.max())}
        client.publish("gearwatch/plain/camera", json.dumps(said), qos=1)


def listen(blocks: "queue.Queue[np.ndarray]", network: Ect, client: paho.Client) -> None:
    resampler = soxr.ResampleStream(CARD_HZ, MODEL_HZ, 1)
    samples, second = np.empty(0, np.float32), []
    while True:
        block = blocks.get()
        samples = np.concatenate([samples, resampler.resample_chunk(block)])
        while len(samples) >= WINDOW:
            window, samples = samples[:WINDOW], samples[HOP:]
            inputs = torch.from_numpy((window - window.mean()) / (window.std() + 1e-9))
            with torch.inference_mode():
                shares = network.head(network(inputs[None, None])).softmax(1)[0].tolist()
            client.publish("gearwatch/plain/housing", json.dumps({"probabilities": shares}), qos=1)
        second.append(block)
        if len(second) * len(block) >= CARD_HZ:
            whole, second = np.concatenate(second), []
            squares = (whole - whole.mean()) ** 2
            power = float(squares.mean()) + 1e-18
            said = {"rms": power**0.5, "kurtosis": float((squares * squares).mean()) / power**2}
            client.publish("gearwatch/plain/indicators", json.dumps(said), qos=1)


def main(card: str, camera_url: str, port: str) -> None:
    torch.set_num_threads(1)  # a second thread only adds CPU time
    cv2.setNumThreads(1)
    ect, mspnet = Ect(PAPER_ECT, 1, WINDOW, 9).eval(), MspNet(PAPER_MSPNET, 3).eval()
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", int(port))
    client.loop_start()
    blocks: queue.Queue[np.ndarray] = queue.Queue()
    with sounddevice.InputStream(
        CARD_HZ,
        CARD_HZ * HOP // MODEL_HZ,
        card,
        channels=2,
        callback=lambda data, *_: blocks.put(data[:, 0].copy()),
    ):
        camera = cv2.VideoCapture(camera_url, cv2.CAP_FFMPEG)
        camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        camera.grab()
        blocks.get()
        threading.Thread(target=watch, args=(camera, mspnet, client), daemon=True).start()
        client.publish("gearwatch/plain/ready", "{}", qos=1)
        listen(blocks, ect, client)


if __name__ == "__main__":
    main(*sys.argv[1:])
