// Decides whether what the agent last said is still true.
//
// A verdict's age is what the agent states, plus the time since the request left. So it does not
// matter how long an answer was under way, or whether the two clocks agree.

import { ask } from "./api.js";

const TRUE_FOR_MS = 2600; // a verdict comes every second
const ASK_EVERY_MS = 400,
  HIDDEN_ASK_EVERY_MS = 2000,
  ANSWER_MS = 2000,
  CHECK_EVERY_MS = 100;

// One clock can stand still while the device sleeps, and the other can be set back.
const stamp = () => [performance.now(), Date.now()];
const since = (then) => Math.max(...stamp().map((now, n) => now - then[n]));

/** `status` is `live`, `waiting`, `gone` or `locked`. `overview` is the last that came. */
export const contact = { status: "waiting", overview: null, answers: false, silentS: null };

/** Calls `show` after every answer or failure, and as soon as the verdict has expired. */
export function keepContact(show) {
  let askedAt = null,
    timer = null,
    isAsking = false;
  const ageMs = () => since(askedAt) + 1000 * contact.overview.age_s;

  function report(status) {
    contact.status = status;
    contact.silentS = contact.overview && ageMs() / 1000;
    show();
  }

  async function poll() {
    if (isAsking) return;
    clearTimeout(timer);
    isAsking = true;
    const sentAt = stamp();
    const answer = await ask("now", {}, { limitMs: ANSWER_MS }).catch((error) => error);
    isAsking = false;
    timer = setTimeout(poll, document.hidden ? HIDDEN_ASK_EVERY_MS : ASK_EVERY_MS);
    contact.answers = !(answer instanceof Error);
    if (answer.status === 401) return report("locked");
    if (contact.answers && !answer.verdict) return report("waiting");
    if (contact.answers) [contact.overview, askedAt] = [answer, sentAt];
    report(contact.overview && ageMs() < TRUE_FOR_MS ? "live" : "gone");
  }

  setInterval(() => {
    if (contact.status === "live" && !document.hidden && ageMs() >= TRUE_FOR_MS) report("gone");
  }, CHECK_EVERY_MS);
  // A browser may stop a page's timers once it is out of sight, and show it again as it was.
  for (const event of ["visibilitychange", "pagehide"]) {
    addEventListener(
      event,
      () => {
        if (contact.status === "live") report("waiting");
        if (event === "visibilitychange") poll();
      },
      true,
    );
  }
  report("waiting");
  poll();
}

/**
 * Runs `load` again and again while the page is live and in sight, one at a time.
 * The function that it returns asks for a run at once.
 */
export function repeat(load, pauseMs) {
  let dueAt = 0,
    isRunning = false;
  async function turn() {
    if (document.hidden || contact.status !== "live") dueAt = 0;
    else if (!isRunning && performance.now() >= dueAt) await run();
  }
  async function run() {
    [isRunning, dueAt] = [true, Infinity];
    try {
      await load();
    } finally {
      [isRunning, dueAt] = [false, Math.min(dueAt, performance.now() + pauseMs())];
    }
  }
  setInterval(turn, CHECK_EVERY_MS);
  return () => {
    dueAt = 0;
    turn();
  };
}
