// Each state's word and symbol, so that none is told by its colour alone.

import { colour } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const RING = "M12 2a10 10 0 1 0 .01 0";
const LOOKS = {
  healthy: ["Healthy", `${RING}M7.5 12.5l3 3 6-7`],
  settling: ["Settling", "M6 3h12l-6 9 6 9H6l6-9z"],
  stopped: ["Stopped", "M4 4h16v16H4zM10 9v6M14 9v6"],
  no_signal: ["No signal", `${RING}M5 19L19 5`],
  unknown: [
    "Unknown",
    "M12 1.5L22.5 12 12 22.5 1.5 12zM9.8 9.8c.5-3 6.2-2 3.7 1l-1.5 1.7M12 16.2v.1",
  ],
  fault: ["Fault", "M12 2.5L22.5 21h-21zM12 10v4M12 17.5v.1"],
  // The page's own.
  gone: ["No contact", "M4 4l16 16M20 4L4 20"],
  waiting: ["Connecting", "M5 12h.1M12 12h.1M19 12h.1"],
  locked: ["Token needed", "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4"],
};

/** By their published codes. */
export const STATES = Object.keys(LOOKS).slice(0, 6);

export const needsALook = ({ said }) => said.code >= STATES.indexOf("no_signal");

export const wordFor = (state) => LOOKS[state][0];

export const headline = ({ state, label }) =>
  state === "fault" ? `Fault: ${label}` : wordFor(state);

export function symbol(state) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("symbol");
  path.setAttribute("d", LOOKS[state][1]);
  svg.append(path);
  return svg;
}

export function iconUrl(state) {
  const fill = colour(state) || colour("gone");
  const svg =
    `<svg xmlns="${SVG}" viewBox="-3 -3 30 30" id="${state}">` +
    `<rect x="-3" y="-3" width="30" height="30" rx="5" fill="${fill}"/>` +
    `<path d="${LOOKS[state][1]}" fill="none" stroke="${state === "unknown" ? "#000" : "#fff"}" ` +
    `stroke-width="3" stroke-linecap="round"/></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}
