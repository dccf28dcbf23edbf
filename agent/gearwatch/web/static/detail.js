// The panel of one chosen sensor: its numbers, its signal or frame, and its model's opinion.

import { ask } from "./api.js";
import { repeat } from "./contact.js";
import { byId, fill, make, percent } from "./dom.js";
import { channelChoices, SignalView } from "./signal.js";
import { ThermalView } from "./thermal.js";
import { joined, number, sureness } from "./words.js";

const PAUSE_MS = 800,
  STALE_MS = 2800,
  MOST_CLASSES = 12;
const NUMBERS = {
  rms: (unit) => `RMS, ${unit}`,
  peak: (unit) => `Peak, ${unit}`,
  velocity_mm_s: () => "Velocity, mm/s",
  zone: () => "ISO zone",
  crest_factor: () => "Crest factor",
  kurtosis: () => "Kurtosis",
  max: () => "Hottest, °C",
  mean: (unit) => (unit === "C" ? "Mean, °C" : "Mean"),
  ambient: () => "Ambient, °C",
};

export class Detail {
  name = null;
  channel = 0;
  #isNew = true;
  #expiry = null;
  #title = make("h2");
  #channels = make("div");
  #numbers = make("dl.numbers");
  #opinion = make("div.opinion");
  #card;
  #type;
  #view;
  #hurry;

  /** `heard` is told of each answer. */
  constructor(type, heard) {
    [this.#type, this.#card] = [type, byId(type)];
    this.#view = type === "thermal" ? new ThermalView() : new SignalView();
    const heading = make("div.heading", this.#title, this.#channels);
    this.#card.append(heading, this.#numbers, this.#view.node, this.#opinion);
    this.#hurry = repeat(
      () => this.#load(heard),
      () => PAUSE_MS,
    );
  }

  /** Keeps to its sensor while that exists. At first it takes the one with the gravest state. */
  follow(sensors) {
    const own = sensors.filter((each) => each.status.type === this.#type);
    this.#card.hidden = !own.length;
    if (own.some((each) => each.name === this.name)) return;
    this.choose(own.sort((a, b) => b.said.code - a.said.code)[0]?.name ?? null);
  }

  choose(name, channel = 0) {
    if (name === this.name && channel === this.channel) return;
    [this.name, this.channel, this.#isNew] = [name, channel, true];
    this.#card.classList.add("stale");
    this.#hurry();
  }

  async #load(heard) {
    const { name, channel } = this;
    const detail =
      name && (await ask("sensor", { name, channel }, { limitMs: 5000 }).catch(() => null));
    if (!detail || name !== this.name || channel !== this.channel) return;
    const hasData = detail.waveform || detail.picture;
    this.#card.classList.remove("stale");
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#card.classList.add("stale"), STALE_MS);
    fill(
      this.#title,
      name,
      make("span.faint", this.#type === "thermal" ? " · IR camera" : " · accelerometer"),
    );
    fill(
      this.#channels,
      channelChoices(detail, (chosen) => this.choose(this.name, chosen)),
    );
    const isHeard = hasData && detail.verdict.state !== "no_signal";
    const indicators = isHeard ? detail.indicators : {};
    fill(this.#numbers, numbers(indicators, channel));
    fill(this.#opinion, opinion(detail.verdict));
    this.#view.show({ ...detail, indicators }, this.#isNew);
    this.#isNew = false;
    heard(name, detail);
  }
}

function numbers(indicators, channel) {
  return Object.keys(NUMBERS)
    .filter((key) => key in indicators)
    .map((key) => {
      const all = indicators[key],
        value = Array.isArray(all) ? all[channel] : all;
      const isOver = indicators.over_limit.includes(key);
      const text = typeof value === "string" ? value : number(value);
      return make(
        isOver ? "div.over" : "div",
        make("dt", NUMBERS[key](indicators.unit)),
        make("dd", isOver && "▲ ", text),
      );
    });
}

function opinion({ probabilities, novelty, model }) {
  if (!probabilities) {
    return make(
      "p.faint",
      model ? "The model is not judging this sensor now." : "This sensor has no model.",
    );
  }
  const all = Object.entries(probabilities);
  const likeliest = [...all].sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  const share = (entry) =>
    make(
      entry === likeliest[0] ? "div.share.top" : "div.share",
      make("span", entry[0]),
      make("span", sureness(entry[1])),
      make("div.bar", make("div", { style: { width: percent(entry[1]) } })),
    );
  // Probabilities add up to 1 even for a signal that is like none of the classes.
  const note = joined(
    `novelty ${number(novelty, 2)}`,
    novelty > 1 && "over 1, so none of these fits",
  );
  return [
    make("h3", "Class probabilities", make("span.faint", ` · ${note}`)),
    make("div.shares", all.filter((each) => likeliest.includes(each)).map(share)),
  ];
}
