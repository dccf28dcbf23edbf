// A camera's frame with its regions and temperature scale, live or from a capture.

import { fill, make, percent } from "./dom.js";
import { degrees } from "./words.js";

const COLUMNS = {
  mean_c: "Mean °C",
  max_c: "Max °C",
  rise_c: "Rise °C",
  rate_c_per_min: "°C/min",
};

export class ThermalView {
  #image = make("img", { alt: "The camera's frame" });
  #overlay = make("div");
  #below = make("div");
  #frame = make("div.frame", this.#image, this.#overlay);
  node = make("div.camera", this.#frame, this.#below);

  show({ picture, regions = [], ambient, indicators = {} }) {
    this.#frame.hidden = !picture;
    if (!picture) return fill(this.#below, make("p.faint", "No frame."));
    this.#image.src = picture.url;
    const { scale } = picture,
      passed = indicators.over_limit ?? [];
    const isOver = (name) => Object.keys(COLUMNS).some((key) => passed.includes(`${name}.${key}`));
    const [left, top] = scale?.hottest_at.map(percent) ?? [];
    fill(
      this.#overlay,
      ambient && outline("div.region.room", ambient, "ambient"),
      regions.map(({ name, box }) =>
        outline(isOver(name) ? "div.region.over" : "div.region", box, name),
      ),
      scale &&
        make("div.spot", { style: { left, top }, title: `Hottest: ${degrees(scale.hottest_c)}` }),
    );
    const below = scale ? legend(scale) : make("p.faint", "This camera gives no temperatures.");
    return fill(this.#below, below, table(indicators.regions ?? {}, passed));
  }
}

function outline(kind, [left, top, right, bottom], name) {
  const shares = Object.entries({ left, top, width: right - left, height: bottom - top });
  const style = Object.fromEntries(shares.map(([side, share]) => [side, percent(share)]));
  return make(kind, { style }, make("span", name));
}

function legend({ low_c: low, high_c: high, colours }) {
  const ticks = [0, 1, 2, 3].map((n) => make("span", degrees(low + ((high - low) * n) / 3)));
  const style = { background: `linear-gradient(to right, ${colours})` };
  return [make("div.scale", { style }), make("div.ticks", ticks)];
}

function table(regions, passed) {
  const cell = (name, key) => {
    const isOver = passed.includes(`${name}.${key}`),
      value = regions[name][key];
    return make(isOver ? "td.over" : "td", isOver && "▲ ", value?.toFixed(1) ?? "–");
  };
  const rows = Object.keys(regions).map((name) =>
    make(
      "tr",
      make("td", name),
      Object.keys(COLUMNS).map((key) => cell(name, key)),
    ),
  );
  const heads = make(
    "tr",
    ["Region", ...Object.values(COLUMNS)].map((text) => make("th", text)),
  );
  return rows.length > 0 && make("table", heads, rows);
}
