// A tile for each sensor: what it says of the machine, and its own health.

import { byId, fill, make } from "./dom.js";
import { headline, needsALook, symbol } from "./states.js";
import { degrees, joined, number, sourceWord, spaced } from "./words.js";

const FEW = 6;
let tiles = new Map();

/** `chosen` has the names whose details are shown, and `choose` is given a clicked sensor. */
export function showSensors({ sensors }, isLive, chosen, choose) {
  const list = byId("sensors");
  const names = sensors.map((each) => each.name);
  if (names.join() !== [...tiles.keys()].join()) {
    tiles = new Map(names.map((name) => [name, make("button.tile", { "data-name": name })]));
    list.replaceChildren(...tiles.values());
    list.classList.toggle("many", names.length > FEW);
  }
  for (const sensor of sensors) {
    const tile = tiles.get(sensor.name),
      state = isLive ? sensor.said.state : "gone";
    tile.dataset.state = state;
    tile.onclick = () => choose(sensor);
    tile.setAttribute("aria-pressed", chosen.includes(sensor.name));
    // Among many, those that need a look come first.
    tile.style.order = names.length > FEW && needsALook(sensor) ? -sensor.said.code : 0;
    const words = isLive ? wordsOn(sensor) : [make("span", "Not known")];
    fill(tile, make("span.edge", symbol(state)), make("span.words", make("b", sensor.name), words));
  }
}

function wordsOn({ said, status, indicators }) {
  const isSound = (status.health ?? "normal") === "normal";
  const own = `Sensor: ${spaced(status.health ?? "starting")}`;
  return [
    make("span", headline(said)),
    said.reason && make("small.routine", said.reason),
    make(
      isSound ? "small.routine" : "small",
      joined(own, status.reason !== said.reason && status.reason),
    ),
    make(
      "small.routine",
      joined(
        said.state !== "no_signal" && level(indicators),
        sourceWord(status.source)?.toLowerCase(),
        !said.required && "not required",
      ),
    ),
  ];
}

function level({ unit, rms, max }) {
  if (rms) return `${number(Math.max(...rms))} ${unit} RMS`;
  return max !== null && `hottest ${degrees(max)}`;
}
