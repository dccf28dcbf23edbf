// The alarms that are not `normal`, the most pressing first.

import { openCapture } from "./captures.js";
import { byId, fill, make } from "./dom.js";
import { STATES, symbol } from "./states.js";
import { evidenceOf, joined, moment, number } from "./words.js";

const ORDER = ["unacknowledged", "acknowledged", "cleared", "suppressed", "shelved"];
const KINDS = {
  fault: ["fault", "fault"],
  limit: ["fault", "over its limit"],
  unknown: ["unknown", "unlike anything learnt"],
  unwatched: ["no_signal", "a limit is not watched"],
  lost: ["no_signal", "signal lost"],
};

const rank = (alarm) => ORDER.indexOf(alarm.state);
const gravity = (alarm) => STATES.indexOf(KINDS[alarm.kind][0]);
const stands = (alarm) => alarm.active && rank(alarm) < 2;
const nameOf = ({ sensor, kind, label }) =>
  `${sensor} · ${kind === "fault" ? `fault: ${label}` : KINDS[kind][1]}`;

/** The gravest alarm that stands, if the verdict does not show as much: a latched one, say. */
export function alarmBeyond({ alarms, verdict }) {
  const [alarm] = alarms.filter(stands).sort((a, b) => gravity(b) - gravity(a));
  if (!alarm || gravity(alarm) <= verdict.code) return null;
  return { state: KINDS[alarm.kind][0], name: nameOf(alarm) };
}

export function showAlarms({ alarms }, isLive) {
  const rows = [...alarms].sort(
    (a, b) => rank(a) - rank(b) || gravity(b) - gravity(a) || a.alarm.localeCompare(b.alarm),
  );
  const note = isLive ? !rows.length && "None." : "Not known without contact.";
  fill(
    byId("alarms"),
    note && make("p.faint", note),
    rows.map((alarm) => row(alarm, isLive)),
  );
}

function row(alarm, isLive) {
  const [state] = KINDS[alarm.kind];
  return make(
    "div.row",
    { "data-event": alarm.event },
    make(
      "span.chip",
      { "data-state": isLive && stands(alarm) ? state : "stopped" },
      symbol(state),
      isLive ? alarm.state : `was ${alarm.state}`,
    ),
    make(
      "div.grow",
      make("b", nameOf(alarm)),
      make(
        "small",
        joined(
          alarm.raised && moment(alarm.raised),
          alarm.cleared && `cleared ${moment(alarm.cleared)}`,
          alarm.shelved_until && `shelved until ${moment(alarm.shelved_until)}`,
          alarm.reason,
          alarm.kind === "limit" && `it was ${number(alarm.value)}`,
          evidenceOf(alarm)[0],
        ),
      ),
    ),
    alarm.event && make("button", "Capture", { onclick: () => openCapture(alarm.event) }),
  );
}
