// The alarms that are not `normal`, the most pressing first.

import { openCapture } from "./captures.js";
import { byId, fill, make } from "./dom.js";
import { symbol } from "./states.js";
import { evidenceOf, joined, moment, number } from "./words.js";

const ORDER = ["unacknowledged", "acknowledged", "cleared", "suppressed", "shelved"];
const KINDS = {
  fault: ["fault", "fault"],
  limit: ["fault", "over its limit"],
  unknown: ["unknown", "unlike anything learnt"],
  lost: ["no_signal", "signal lost"],
};

export function showAlarms({ alarms }, isLive) {
  const rank = (alarm) => ORDER.indexOf(alarm.state);
  const rows = [...alarms].sort((a, b) => rank(a) - rank(b) || a.alarm.localeCompare(b.alarm));
  const note = isLive ? !rows.length && "None." : "Not known without contact.";
  fill(
    byId("alarms"),
    note && make("p.faint", note),
    rows.map((alarm) => row(alarm, isLive)),
  );
}

function row(alarm, isLive) {
  const [state, words] = KINDS[alarm.kind];
  const isLoud = isLive && alarm.active && ORDER.indexOf(alarm.state) < 2;
  const what = alarm.kind === "fault" ? `fault: ${alarm.label}` : words;
  return make(
    "div.row",
    { "data-event": alarm.event },
    make(
      "span.chip",
      { "data-state": isLoud ? state : "stopped" },
      symbol(state),
      isLive ? alarm.state : `was ${alarm.state}`,
    ),
    make(
      "div.grow",
      make("b", `${alarm.sensor} · ${what}`),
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
