// The machine's state over time. A graver state is a taller bar, and never too thin to see.

import { caption, Chart } from "./chart.js";
import { colour, make } from "./dom.js";
import { STATES, wordFor } from "./states.js";
import { duration, moment } from "./words.js";

const HEIGHTS = [0.2, 0.35, 0.5, 0.65, 0.82, 1];
const LEAST_WIDTH = 3,
  HATCH = 5;

export class Strip {
  #stepS = 0;
  #chart = new Chart("states", {
    height: 84,
    isTime: true,
    y: { isHidden: true, range: [0, 1] },
    series: [{ paths: () => null }],
    readout: (time, code) =>
      `${moment(1000 * time)} · ${code === null ? "Not watched" : wordFor(STATES[code])}`,
    draw: (plot) => this.#draw(plot),
  });
  node = make("div", this.#chart.node, make("div.key", [...STATES, "gone"].map(keyTo)));

  show({ starts, states, step_s: stepS }, options) {
    this.#stepS = stepS;
    this.#chart.show(
      caption("Machine", `the gravest state of each ${duration(stepS)}`),
      [starts, states],
      options,
    );
  }

  #draw(plot) {
    const {
      ctx,
      bbox: { left, top, width, height },
      data: [starts, states],
    } = plot;
    const scale = devicePixelRatio,
      xOf = (time) => Math.round(plot.valToPos(time, "x", true));
    ctx.save();
    ctx.beginPath();
    ctx.rect(left, top, width, height);
    ctx.clip();
    // All is hatched as not watched, until a state covers it.
    [ctx.strokeStyle, ctx.lineWidth] = [colour("mark"), 0.8 * scale];
    ctx.beginPath();
    for (let x = left - height; x < left + width; x += HATCH * scale) {
      ctx.moveTo(x, top + height);
      ctx.lineTo(x + height, top);
    }
    ctx.stroke();
    const card = colour("card");
    STATES.forEach((state, code) => {
      const own = colour(state);
      starts.forEach((start, n) => {
        if (states[n] !== code) return;
        const end = Math.min(xOf(start + this.#stepS), left + width);
        const wide = Math.max(end - xOf(start), code > 2 ? LEAST_WIDTH * scale : 0);
        ctx.fillStyle = card;
        ctx.fillRect(end - wide, top, wide, height);
        ctx.fillStyle = own;
        ctx.fillRect(end - wide, top + height * (1 - HEIGHTS[code]), wide, height);
      });
    });
    ctx.restore();
  }
}

function keyTo(state, code) {
  const bar = make("i", {
    "data-state": state,
    style: { height: `${14 * (HEIGHTS[code] ?? 1)}px` },
  });
  return make("span", bar, state === "gone" ? "Not watched, or only in part" : wordFor(state));
}
