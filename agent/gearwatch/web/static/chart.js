// A titled uPlot that follows its box and the colour scheme. Dragging zooms; a double click undoes.

import { colour, fill, make } from "./dom.js";

export const font = (weight = 400, scale = 1) => `${weight} ${12 * scale}px system-ui, sans-serif`;
const tick = (value) => (value === null ? "" : String(Number(value.toPrecision(4))));

function axis(options) {
  const line = { stroke: () => colour("rule"), width: 1 };
  return {
    stroke: () => colour("faint"),
    grid: line,
    ticks: { ...line, size: 4 },
    font: font(),
    gap: 3,
    ...options,
  };
}

const DAY = "\n{D} {MMM}";
const TIME_TICKS = [
  [86400, "{D} {MMM}", null, null, null, null, null, null, 1],
  [60, "{HH}:{mm}", DAY, null, DAY, null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", DAY, null, DAY, null, null, null, 1],
];

export class Chart {
  #plot;
  #isZoomed = false;
  #caption = make("h3");

  /** `readout` words the point under the cursor, and `draw` paints over the plot. */
  constructor(name, { height, readout, draw, isTime = false, y = {}, series = [{}], bands = [] }) {
    const words = make("span.readout"),
      box = make("div");
    this.node = make(
      "div.figure",
      { "data-chart": name },
      make("div.heading", this.#caption, words),
      box,
    );
    const trace = { stroke: () => colour("trace"), width: 1, points: { show: false } };
    const options = {
      width: 300,
      height,
      padding: [6, 10, 0, y.isHidden ? 10 : 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false } },
      scales: { x: { time: isTime }, y },
      axes: [
        axis(
          isTime
            ? { size: 36, space: 70, values: TIME_TICKS }
            : { size: 24, values: (_, all) => all.map(tick) },
        ),
        axis({ show: !y.isHidden, size: 50, space: 24, values: (_, all) => all.map(tick) }),
      ],
      series: [{}, ...series.map((each) => ({ ...trace, ...each }))],
      bands,
      hooks: {
        draw: [(plot) => draw?.(plot)],
        setSelect: [(plot) => (this.#isZoomed ||= plot.select.width > 0)],
        setCursor: [
          ({ cursor: { idx }, data }) =>
            fill(words, data[0][idx] !== undefined && readout(...data.map((e) => e[idx]))),
        ],
      },
    };
    this.#plot = new uPlot(options, [[], ...series.map(() => [])], box);
    this.#plot.over.addEventListener("dblclick", () => (this.#isZoomed = false));
    new ResizeObserver(() => {
      if (box.clientWidth) this.#plot.setSize({ width: box.clientWidth, height });
    }).observe(box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
      this.#plot.redraw(),
    );
  }

  /** A zoom outlasts new data, unless `isNew` says that it is of something else. */
  show(caption, data, { range = null, isNew = false } = {}) {
    fill(this.#caption, caption);
    this.#isZoomed &&= !isNew;
    const { min, max } = this.#plot.scales.x;
    const [left, right] = this.#isZoomed ? [min, max] : (range ?? [data[0][0], data[0].at(-1)]);
    this.#plot.batch(() => {
      this.#plot.setData(data, false);
      this.#plot.setScale("x", { min: left ?? 0, max: right ?? 1 });
    });
  }
}

export const caption = (title, note) => [title, make("span.faint", note && ` · ${note}`)];
