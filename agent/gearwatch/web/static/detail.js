// The panel of one chosen sensor: its numbers, its signal or frame, and its model's opinion.

import { ask } from "./api.js";
import { repeat } from "./contact.js";
import { byId, fill, make, percent } from "./dom.js";
import { channelChoices, SignalView } from "./signal.js";
import { needsALook } from "./states.js";
import { ThermalView } from "./thermal.js";
import { clock, joined, number, sureness } from "./words.js";

const PAUSE_MS = 800,
  LEAST_PAUSE_MS = 100,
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
  #isPinned = false;
  #pauseMs = PAUSE_MS;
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
      () => this.#pauseMs,
    );
  }

  /** Keeps to a sensor that was picked, while that exists. Else it goes where the trouble is. */
  follow(sensors) {
    const own = sensors.filter((each) => each.status.type === this.#type);
    this.#card.hidden = !own.length;
    const shown = own.find((each) => each.name === this.name);
    const [gravest] = own.sort((a, b) => b.said.code - a.said.code);
    this.#isPinned &&= Boolean(shown);
    const isOutranked = shown && needsALook(gravest) && gravest.said.code > shown.said.code;
    if (!shown || (isOutranked && !this.#isPinned)) this.#turnTo(gravest?.name ?? null, 0);
  }

  pick(name, channel = 0) {
    this.#isPinned = true;
    this.#turnTo(name, channel);
  }

  #turnTo(name, channel) {
    if (name === this.name && channel === this.channel) return;
    [this.name, this.channel, this.#isNew] = [name, channel, true];
    this.#card.classList.add("stale");
    this.#hurry();
  }

  async #load(heard) {
    const { name, channel } = this;
    const staleAt = performance.now() + STALE_MS;
    const detail =
      name && (await ask("sensor", { name, channel }, { limitMs: 5000 }).catch(() => null));
    if (!detail || name !== this.name || channel !== this.channel) return;
    const hasData = detail.waveform || detail.picture;
    const isLost = detail.verdict.state === "no_signal";
    // Twice a frame, so that a camera can be aimed by its picture.
    this.#pauseMs = Math.min(Math.max(500 / (detail.frame_rate_hz ?? 0), LEAST_PAUSE_MS), PAUSE_MS);
    const freshMs = staleAt - performance.now();
    this.#card.classList.toggle("stale", freshMs <= 0);
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#card.classList.add("stale"), freshMs);
    const about = joined(
      this.#type === "thermal" ? "IR camera" : "accelerometer",
      detail.picture && clock(1000 * detail.frame_time),
    );
    const loss = isLost && ` · No signal: ${detail.verdict.reason}`;
    fill(this.#title, name, make("span.faint", ` · ${about}`), loss);
    fill(
      this.#channels,
      channelChoices(detail, (chosen) => this.pick(this.name, chosen)),
    );
    const indicators = hasData && !isLost ? detail.indicators : {};
    fill(this.#numbers, numbers(indicators, detail.channel));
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
      model === null ? "This sensor has no model." : "No model is judging this sensor now.",
    );
  }
  const all = Object.entries(probabilities);
  if (all.length === 1) {
    // Its one class has a probability of 1, whatever the signal.
    const note = " · over 1 is unlike the baseline";
    return make("h3", `Novelty ${number(novelty, 2)}`, make("span.faint", note));
  }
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
