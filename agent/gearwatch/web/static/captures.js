// The list of captures, the one that is open, and their download.

import { ask } from "./api.js";
import { repeat } from "./contact.js";
import { byId, choices, fill, make } from "./dom.js";
import { channelChoices, SignalView } from "./signal.js";
import { ThermalView } from "./thermal.js";
import { joined, moment, number, sourceWord } from "./words.js";

const PAUSE_MS = 5000,
  DOWNLOAD_MS = 3_600_000;

const title = make("h2", "Captures"),
  pager = make("div.choices"),
  list = make("div");
const trouble = make("p", { role: "alert" });
const heading = make("div.heading"),
  signal = new SignalView(),
  camera = new ThermalView();
const slider = make("input", {
  type: "range",
  min: 0,
  "aria-label": "Frame",
  oninput: () => look({ frame: slider.value }),
});
const viewer = make("div", { id: "viewer", hidden: "" }, heading, signal.node, camera.node, slider);
byId("captures").append(make("div.heading", title, pager), trouble, viewer, list);

let skip = 0,
  wanted = null,
  isLooking = false;
const hurry = repeat(loadList, () => PAUSE_MS);

/** An event's name starts with its time, as 20270102T093004Z. */
function timeOf(event) {
  const parts = /^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\dZ)/.exec(event);
  return parts ? moment(`${parts[1]}-${parts[2]}-${parts[3]}:${parts[4]}:${parts[5]}`) : event;
}

async function loadList() {
  const found = await ask("captures", { skip }).catch(() => null);
  if (!found) return;
  const { count, captures, page } = found;
  if (skip && !captures.length) turnTo(0);
  const range = count
    ? `${found.skip + 1} to ${found.skip + captures.length} of ${count}`
    : "none yet; each alarm saves one";
  fill(title, "Captures", make("span.faint", ` · ${range}`));
  const turn = (text, by, isPossible) =>
    make(
      "button",
      text,
      isPossible ? { onclick: () => turnTo(Math.max(skip + by, 0)) } : { disabled: "" },
    );
  fill(
    pager,
    count > page && [turn("Newer", -page, skip > 0), turn("Older", page, skip + page < count)],
  );
  fill(list, captures.map(row));
}

function turnTo(place) {
  skip = place;
  hurry();
}

function row({ event, alarm, source, tags = {}, bytes }) {
  const about = joined(
    event,
    sourceWord(source)?.toLowerCase(),
    Object.entries(tags).map(([name, value]) => `${name} = ${value}`),
    bytes && `${number(bytes / 1e6, 2)} MB`,
  );
  return make(
    "div.row",
    make("div.grow", make("b", joined(timeOf(event), alarm)), make("small", about)),
    make("button", "Open", { onclick: () => openCapture(event) }),
    make("button", "Download", { onclick: (click) => download(event, click.currentTarget) }),
  );
}

export async function openCapture(event) {
  wanted = { event };
  await look({});
  byId("captures").scrollIntoView();
}

/** One request at a time, so that a dragged slider queues none. */
async function look(change) {
  wanted = { ...wanted, ...change };
  if (isLooking) return;
  isLooking = true;
  let asked, view;
  while (asked !== wanted) {
    asked = wanted;
    view = await ask("capture", asked).catch((error) => error);
  }
  isLooking = false;
  viewer.hidden = view instanceof Error;
  fill(trouble, viewer.hidden && `Cannot open ${asked.event}: ${view.message}`);
  if (!viewer.hidden) show(asked.event, view);
}

function show(event, view) {
  const isSignal = "waveform" in view;
  wanted.recording = view.recording;
  const frame =
    !isSignal &&
    `frame ${view.frame + 1} of ${view.frame_count}, at ${number(view.frame / view.rate_hz)} s`;
  const about = joined(
    view.alarm,
    sourceWord(view.source)?.toLowerCase(),
    view.rpm && `${view.rpm.toFixed(0)} rpm`,
    frame,
  );
  const another = (recording) => {
    wanted = { event: wanted.event };
    look({ recording });
  };
  fill(
    heading,
    make("h2", `Capture of ${timeOf(event)}`, make("span.faint", ` · ${about}`)),
    choices(
      view.recordings.map((each) => [each, each]),
      view.recording,
      another,
    ),
    channelChoices(view, (channel) => look({ channel })),
    make("button", "Close", { onclick: () => (viewer.hidden = true) }),
  );
  signal.node.hidden = !isSignal;
  camera.node.hidden = slider.hidden = isSignal;
  if (isSignal) return signal.show(view, true);
  Object.assign(slider, { max: view.frame_count - 1, value: view.frame });
  return camera.show(view);
}

/** A plain link could not carry the token. */
async function download(event, button) {
  button.disabled = true;
  try {
    const zip = await ask("capture.zip", { event }, { read: "blob", limitMs: DOWNLOAD_MS });
    const href = URL.createObjectURL(zip);
    make("a", { href, download: `${event}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    fill(trouble);
  } catch (error) {
    fill(trouble, `Cannot download ${event}: ${error.message}`);
  }
  button.disabled = false;
}
