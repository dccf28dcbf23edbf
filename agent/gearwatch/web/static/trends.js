// Trends from the stored history: the machine's state, and three of a sensor's indicators.

import { ask } from "./api.js";
import { Chart } from "./chart.js";
import { repeat } from "./contact.js";
import { byId, choices, colour, fill, make } from "./dom.js";
import { Strip } from "./strip.js";
import { joined, moment, number } from "./words.js";

const SPANS = [
  [600, "10 min"],
  [3600, "1 h"],
  [28800, "8 h"],
  [86400, "24 h"],
  [604800, "7 days"],
  [2592000, "30 days"],
];
const FAVOURITES = [
  "velocity_mm_s",
  "rms",
  "kurtosis",
  "max",
  "novelty",
  "ambient",
  "peak",
  "mean",
];
const ROW_S = 10,
  RETRY_MS = 5000;

const title = make("h2", "Trends"),
  spans = make("div"),
  strip = new Strip();
const panes = [0, 1, 2].map(() => ({
  picker: make("select", { "aria-label": "Indicator", onchange: renew }),
  chart: rangeChart(),
}));
let spanS = SPANS[1][0],
  subject = null,
  version = 0,
  shownVersion = -1,
  pauseMs = RETRY_MS;
const hurry = repeat(load, () => pauseMs);

byId("trends").append(
  make("div.heading", title, spans),
  strip.node,
  make(
    "div.thirds",
    panes.map((e) => e.chart.node),
  ),
);
for (const { picker, chart } of panes) chart.node.querySelector("h3").replaceWith(picker);
chooseSpan(spanS);

function renew() {
  version += 1;
  hurry();
}

function chooseSpan(seconds) {
  spanS = seconds;
  fill(spans, choices(SPANS, spanS, chooseSpan));
  renew();
}

/** Offers the indicators that the sensor has now. Earlier ones stay, if it loses its signal. */
export function trendsOf(name, { type, indicators, verdict, channel = 0 }) {
  const isSame = subject?.name === name && subject.type === type && subject.channel === channel;
  const { seq, schema, ...measured } = indicators;
  const keys = new Map([...(isSame ? subject.keys : []), ...keysIn(measured, channel)]);
  if (verdict.model) keys.set("novelty", "novelty");
  // A reload that changes the number of channels keeps the names, and changes their keys.
  if (isSame && [...keys].every(([each, key]) => subject.keys.get(each) === key)) return;
  const wasComplete = isSame && subject.keys.size >= panes.length;
  subject = { name, type, channel, keys };
  const offered = [...new Set([...FAVOURITES.filter((each) => keys.has(each)), ...keys.keys()])];
  panes.forEach(({ picker }, n) => {
    const chosen = wasComplete ? picker.value : offered[n];
    picker.replaceChildren(...offered.map((each) => make("option", each)));
    picker.value = chosen;
  });
  renew();
}

/** Each number's name, with the key that the history has it under. */
function keysIn(values, channel, prefix = "") {
  return Object.entries(values).flatMap(([own, value]) => {
    const name = prefix + own;
    if (typeof value === "number") return [[name, name]];
    if (!Array.isArray(value))
      return value?.constructor === Object ? keysIn(value, channel, `${name}.`) : [];
    return typeof value[channel] === "number"
      ? [[name, value.length > 1 ? `${name}.${channel + 1}` : name]]
      : [];
  });
}

async function load() {
  const asked = version,
    used = panes.filter((each) => each.picker.value);
  const key = used.map((each) => subject.keys.get(each.picker.value));
  const trend = await ask("trend", { span_s: spanS, sensor: subject?.name ?? "", key }).catch(
    (error) => error,
  );
  if (asked !== version) return;
  const hasFailed = trend instanceof Error;
  pauseMs = hasFailed ? RETRY_MS : 1000 * Math.min(trend.step_s, 600);
  byId("trends").classList.toggle("stale", hasFailed);
  const whose =
    subject && joined(subject.name, subject.channel > 0 && `channel ${subject.channel + 1}`);
  const note = hasFailed ? trend.message : joined(whose, `until ${moment(1000 * trend.until)}`);
  fill(title, "Trends", make("span.faint", ` · ${note}`));
  if (hasFailed) return;
  const end = Math.floor(trend.until / ROW_S) * ROW_S;
  const earliest = trend.starts.find((_, n) => trend.states[n] !== null) ?? end;
  // A new rig's first minutes would be a sliver of the usual span.
  const isYoung = shownVersion < 0 && spanS > SPANS[0][0] && earliest > end - SPANS[0][0];
  if (isYoung) return chooseSpan(SPANS[0][0]);
  const options = { range: [end - spanS, end], isNew: shownVersion !== version };
  shownVersion = version;
  strip.show(trend, options);
  for (const pane of panes) {
    const n = used.indexOf(pane);
    pane.chart.node.hidden = n < 0;
    if (n >= 0) pane.chart.show(null, [trend.starts, trend.highs[n], trend.lows[n]], options);
  }
}

/** The lowest and the highest of each step. */
function rangeChart() {
  // A value between two gaps has no line to it.
  const alone = (plot, series) =>
    plot.data[series].flatMap((value, n, all) =>
      value !== null && all[n - 1] == null && all[n + 1] == null ? [n] : [],
    );
  const points = { show: false, filter: alone, size: 5, fill: () => colour("trace") };
  return new Chart("trend", {
    height: 150,
    isTime: true,
    // From zero, or noise would look like change.
    y: { range: (_, low, high) => uPlot.rangeNum(Math.min(low ?? 0, 0), high ?? 1, 0.1, true) },
    series: [{ points, width: 1.5 }, {}],
    bands: [{ series: [1, 2], fill: () => `${colour("trace")}40` }],
    readout: (time, high, low) =>
      joined(
        moment(1000 * time),
        low === high ? number(high) : `${number(low)} to ${number(high)}`,
      ),
  });
}
