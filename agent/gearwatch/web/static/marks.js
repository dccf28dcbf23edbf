// Gear and bearing lines, drawn over a spectrum.

import { font } from "./chart.js";
import { colour } from "./dom.js";

const PEAK_SHARE = 0.2,
  SLIP = 0.02;

/** Names go first to the evidence, which is bold, then to the lines nearest to a peak. */
export function rankedMarks({ hz, amplitudes, marks }, evidence) {
  const least = PEAK_SHARE * Math.max(...amplitudes);
  const peaksHz = hz.filter((_, n) => amplitudes[n] > least);
  const ranked = marks.map((mark) => {
    const miss = Math.min(...peaksHz.map((each) => Math.abs(each / mark.hz - 1)));
    const isTelling = evidence.some((each) => each.indicator === mark.indicator);
    return { ...mark, isTelling, rank: (miss < SLIP ? miss : mark.harmonic) - 10 * isTelling };
  });
  return ranked.sort((a, b) => a.rank - b.rank);
}

export function drawMarks(plot, marks) {
  const { ctx, bbox } = plot,
    scale = devicePixelRatio;
  const taken = [];
  ctx.save();
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  ctx.lineJoin = "round";
  for (const mark of marks) {
    const x = Math.round(plot.valToPos(mark.hz, "x", true)),
      { isTelling } = mark;
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    const hasRoom = taken.every((other) => Math.abs(other - x) > 14 * scale);
    ctx.strokeStyle = ctx.fillStyle = colour(isTelling ? "accent" : "mark");
    ctx.lineWidth = scale;
    ctx.setLineDash([3 * scale, 3 * scale]);
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    // Without room for its name it is only a notch, until the plot is zoomed.
    ctx.lineTo(x, bbox.top + (hasRoom ? bbox.height : 3 * scale));
    ctx.globalCompositeOperation = "destination-over"; // or it would hide the peak that it marks
    ctx.stroke();
    ctx.globalCompositeOperation = "source-over";
    if (!hasRoom) continue;
    taken.push(x);
    ctx.save();
    ctx.translate(x + 3 * scale, bbox.top + 5 * scale);
    ctx.rotate(-Math.PI / 2);
    ctx.font = font(isTelling ? 700 : 400, 0.92 * scale);
    ctx.setLineDash([]);
    [ctx.strokeStyle, ctx.lineWidth] = [colour("card"), 3 * scale];
    const words = [nameOf(mark).replace(/( line)? \(.*\)$/, ""), 0, 0, bbox.height - 8 * scale];
    ctx.strokeText(...words);
    ctx.fillText(...words);
    ctx.restore();
  }
  ctx.restore();
}

const nameOf = ({ harmonic, label }) => (harmonic > 1 ? `${harmonic}× ${label}` : label);

/** The name, with its part, of the line at about that frequency. */
export function markNear(marks, hz) {
  const miss = (mark) => Math.abs(mark.hz - hz);
  const [nearest] = marks.filter((e) => miss(e) < 1 + 0.01 * hz).sort((a, b) => miss(a) - miss(b));
  return nearest && nameOf(nearest);
}
