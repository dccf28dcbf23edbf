"""Runs in Home Assistant's own environment: its core with the MQTT integration alone.

Arguments: a configuration folder and the broker's port. It prints a JSON line for each change of
state, which is what the recorder would store.
"""

import asyncio
import json
import logging
import signal
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.mqtt import const
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component


async def main(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    # Only MQTT's set-up dialog uses these, so no web server is started.
    hass.config.components.update({"http", "file_upload"})
    registry, unique_ids = entity_registry.async_get(hass), {}

    @core.callback
    def tell(event):
        entity_id, new = event.data["entity_id"], event.data["new_state"]
        if entry := registry.async_get(entity_id):
            unique_ids[entity_id] = entry.unique_id
        said = {"state": new and new.state, "attributes": new and dict(new.attributes)}
        print(json.dumps({"id": unique_ids[entity_id], "entity": entity_id, **said}), flush=True)

    hass.bus.async_listen("state_changed", tell)
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "mqtt", {})
    if not hass.config_entries.async_entries("mqtt"):
        await hass.config_entries.async_add(
            config_entries.ConfigEntry(
                domain="mqtt",
                title="broker",
                data={"broker": "127.0.0.1", "port": int(port), "protocol": "5"},
                options={},
                source="user",
                version=const.CONFIG_ENTRY_VERSION,
                minor_version=const.CONFIG_ENTRY_MINOR_VERSION,
                unique_id=None,
                discovery_keys={},
                subentries_data=None,
            )
        )
    await hass.async_start()
    stop = asyncio.Event()
    hass.loop.add_signal_handler(signal.SIGTERM, stop.set)
    await stop.wait()
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(*sys.argv[1:]))
