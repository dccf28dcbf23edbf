"""TLS and passwords, from the YAML file to a real mosquitto."""

import logging
import subprocess
from contextlib import contextmanager
from itertools import product

import pytest

from gearwatch.config.load import load_config
from gearwatch.outputs.base import Message
from gearwatch.outputs.mqtt import MqttOutput
from gearwatch.outputs.mqtt.visit import try_broker
from gearwatch_models.errors import InputError
from tests.support.mqtt import Mosquitto, counter, publish_numbered, reload
from tests.support.needs import program
from tests.support.waiting import wait_for

SENSORS = "sensors: {a: {type: vibration, source: {type: soundcard, device: usb}}}"
LOGIN = "username: rig, password_file: password"
IDENTITY = "ca_file: ca.pem, cert_file: client.pem, key_file: client.key"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")

    def run(name, words):
        subprocess.run([program(name), *words.split()], cwd=folder, check=True, capture_output=True)

    def certify(name, extension, signing=""):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        more = f"-addext {extension} {signing}"
        run("openssl", f"req -x509 {key} -out {name}.pem -subj /CN={name} -days 2 {more}")

    for name in "ca", "stranger":
        certify(name, "keyUsage=critical,keyCertSign")
    signing = "-addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key"
    for name in "broker", "client":
        certify(name, "subjectAltName=IP:127.0.0.1", signing)
    run("openssl", "pkey -in client.key -out locked.key -aes128 -passout pass:hunter2")
    run("mosquitto_passwd", "-c -b users rig hunter2")
    (folder / "password").write_text("hunter2\n")
    (folder / "wrong").write_text("hunter2x\n")
    (folder / "empty").write_text("\n")
    (folder / "two").write_text("rig\nhunter2\n")
    (folder / "utf16").write_text("hunter2", "utf-16")
    both = (folder / "client.pem").read_text() + (folder / "client.key").read_text()
    (folder / "both.pem").write_text(both, "utf-8-sig", newline="\r\n")
    return folder


def load_text(folder, text):
    (folder / "rig.yaml").write_text(f"machine: rig\n{SENSORS}\n{text}\n")
    return load_config(folder / "rig.yaml").mqtt


def load(folder, settings):
    return load_text(folder, f"mqtt: {{{settings}}}")


def complaint(folder, text):
    with pytest.raises(InputError) as caught:
        load_text(folder, text)
    return str(caught.value).replace(str(folder), "")


@pytest.fixture(scope="module")
def strict(keys):
    """The settings that reach a broker which wants TLS, a client certificate and a password."""
    files = {"cafile": "ca.pem", "certfile": "broker.pem", "keyfile": "broker.key"}
    lines = [f"{key} {keys / name}" for key, name in (files | {"password_file": "users"}).items()]
    broker = Mosquitto(keys, "\n".join([*lines, "require_certificate true"])).start()
    yield f"host: 127.0.0.1, port: {broker.port}"
    broker.kill()


@contextmanager
def publishing(config, folder):
    with MqttOutput(
        config, "rig", "abc", Message("status", {"online": False}), state_dir=folder
    ) as output:
        publish_numbered(output, range(500))
        yield output


def test_a_wrong_password_loses_nothing_leaks_nothing_and_a_reload_mends_it(
    keys, strict, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    password = tmp_path / "password"
    settings = f"{strict}, {IDENTITY}, username: rig, password_file: {password}"
    password.write_text("hunter2x")
    with publishing(load(keys, settings), tmp_path) as output:
        wait_for(lambda: "Not authorized" in caplog.text)
        assert output.backlog == 500
        password.write_text("hunter2")
        config = load(keys, settings)
        reload(output, config)
        wait_for(lambda: output.backlog == 0)
        assert counter(output, "dropped") == 0
    shown = [caplog.text, output.report(), config, config.model_dump(), config.way_to_broker]
    assert "hunter2" not in f"{shown} {config}"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (f"{IDENTITY}, {LOGIN}", "None"),
        (f"ca_file: ca.pem, cert_file: both.pem, {LOGIN}, protocol: 3.1.1", "None"),
        (f"{IDENTITY}, username: rig, password_env: RIG_LOGIN", "None"),
        (f"{IDENTITY}, username: rig, password_file: wrong", "Check `username`"),
        (f"ca_file: ca.pem, {LOGIN}", "`cert_file`"),
        (f"cert_file: both.pem, {LOGIN}", "Set `ca_file`"),
        (f"ca_file: stranger.pem, cert_file: both.pem, {LOGIN}", "Set `ca_file`"),
        (LOGIN, "`tls: true`"),
    ],
)
def test_a_trial_says_what_the_broker_lacks(keys, strict, settings, expected, monkeypatch):
    monkeypatch.setenv("RIG_LOGIN", "hunter2")
    assert expected in str(try_broker(load(keys, f"{strict}, {settings}"), "rig"))


def test_the_system_authorities_count_and_the_name_is_verified(keys, strict, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "ca.pem"))
    settings = f"{strict}, cert_file: both.pem, {LOGIN}"
    assert try_broker(load(keys, settings), "rig") is None
    renamed = load(keys, settings.replace("127.0.0.1", "localhost"))
    assert "a name that the certificate lists" in try_broker(renamed, "rig").remedy


def test_tls_to_a_plain_port_fails(keys, broker):
    config = load(keys, f"host: 127.0.0.1, port: {broker.port}, tls: true")
    assert "TLS port" in try_broker(config, "rig").remedy


@pytest.mark.parametrize(
    ("settings", "tls", "port"),
    [
        ("", False, 1883),
        ("tls: true", True, 8883),
        ("port: 8883", True, 8883),
        ("ca_file: ca.pem, port: 1883", True, 1883),
        ("port: 8883, tls: false", False, 8883),
    ],
)
def test_tls_and_its_port_imply_each_other(keys, settings, tls, port):
    config = load(keys, settings)
    assert (config.tls, config.port) == (tls, port)


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n", "{}\n\n"])
def test_a_password_file_is_read_as_people_save_it(tmp_path, saved):
    (tmp_path / "password").write_bytes(saved.format(" pä ss ").encode())
    assert load(tmp_path, LOGIN).password == " pä ss "


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("ca_file: absent.pem", "mqtt.ca_file: no such file"),
        ("ca_file: .", "mqtt.ca_file: needs an ordinary file"),
        ("ca_file: ca.key", "`ca_file` holds no readable certificate"),
        ("ca_file: ca.pem, tls: false", "certificates are for TLS"),
        ("cert_file: client.pem", "Add `key_file`"),
        ("cert_file: client.key, key_file: client.pem", "`cert_file` holds no readable certif"),
        ("cert_file: client.pem, key_file: password", "`key_file` holds no readable private key"),
        ("cert_file: client.pem, key_file: broker.key", "does not belong to the certificate"),
        ("cert_file: client.pem, key_file: locked.key", "has a passphrase"),
        ("key_file: client.key", "needs its `cert_file`"),
        ("password_file: password", "needs a `username`"),
        ("username: rig, password_file: empty", "has 0 lines"),
        ("username: rig, password_file: two", "has 2 lines"),
        ("username: rig, password_file: utf16", "Save it as UTF-8"),
        ("username: rig, password_file: hunter2", "mqtt.password_file: no such file"),
        ("username: rig, password_env: hunter2", "no such environment variable"),
        (f"{LOGIN}, password_env: PATH", "keep only one"),
        ("password: hunter2", "mqtt.password: does not belong in this file"),
        ("host: 'mqtts://rig:hunter2@broker:8883'", "mqtt.host: give only a name"),
        ("host: 'rig:hunter2:broker'", "mqtt.host: give only a name"),
    ],
)
def test_a_bad_setting_is_a_clear_error_without_the_secret(keys, settings, expected):
    message = complaint(keys, f"mqtt: {{{settings}}}")
    assert expected in message
    assert "hunter2" not in message


PLACES = [
    "mqtt:\n  password: {}",
    "mqtt:\n  password:{}",
    "mqtt:\n  password:\n    {}",
    "mqtt:\n  port: 1883\n    pasword {}",
    "mqtt:\n  port: 1883\n  password={}",
    "mqtt:\n  password_env: {}",
    "mqtt: {{password: {}}}",
    "mqtt: {{password:{}}}",
    "mqtt: {{password: a,{}}}",
    "mqtt: {{host: mqtt://rig:{}@broker}}",
    "mqtt: mqtt://rig:{}@broker",
    "mqtt:\n  protocol: rig:{}@broker",
    "password: {}",
]


@pytest.mark.parametrize("place", PLACES)
def test_no_mistyped_password_is_repeated(tmp_path, place):
    befores = ["", *"!*&%@`|>'\"[{,?-", "!a!", '"\\', "a,", "a "]
    for before, after in product(befores, ["", *"}]\"',:"]):
        (tmp_path / "rig.yaml").write_text(place.format(f"{before}hunter2{after}"))
        with pytest.raises(InputError) as caught:
            load_config(tmp_path / "rig.yaml")
        assert "hunter2" not in str(caught.value)
