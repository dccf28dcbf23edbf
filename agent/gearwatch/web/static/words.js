// Numbers, times and verdicts as people read them.

export const spaced = (name) => name.replaceAll("_", " ");
export const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
export const sureness = (share) => `${Math.floor(100 * share)}\u00a0%`;

export function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  return Math.abs(value) >= 10 ** digits ? value.toFixed(0) : value.toPrecision(digits);
}

export const degrees = (value) => (Number.isFinite(value) ? `${value.toFixed(1)} °C` : "–");

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
export const clock = (time) => new Date(time).toLocaleTimeString([], CLOCK);
export const moment = (time) =>
  new Date(time).toLocaleString([], { day: "numeric", month: "short", ...CLOCK });

export function duration(seconds) {
  const units = [
    [86400, "days"],
    [3600, "h"],
    [60, "min"],
  ];
  const [size, unit] = units.find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.max(Math.floor(seconds / size), 0)} ${unit}`;
}

export const sourceWord = (source) => ({ simulated: "Simulated", replay: "Replay" })[source];

/** What made a sensor say so, the most telling first. */
export function evidenceOf(said) {
  const band = (kind) => (each) =>
    `${each.low_hz.toFixed(0)} to ${each.high_hz.toFixed(0)} Hz of the ${kind} has changed by ` +
    `${each.change_db.toFixed(0)} dB`;
  return [
    ...(said.evidence ?? []).map((each) => each.text),
    ...(said.changed_bands ?? []).map(band("spectrum")),
    ...(said.changed_envelope_bands ?? []).map(band("envelope")),
  ];
}
