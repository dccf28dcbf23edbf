// The machine's state: the banner, the lines around it, the title and the icon.

import { alarmBeyond } from "./alarms.js";
import { hasToken } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { headline, iconUrl, symbol } from "./states.js";
import { clock, duration, evidenceOf, joined, moment, sourceWord, sureness } from "./words.js";

const MOST_NAMES = 3,
  MOST_EVIDENCE = 4;

// The ribbon keeps the state in sight once the banner has scrolled away.
new IntersectionObserver((seen) => (byId("ribbon").hidden = seen.at(-1).isIntersecting)).observe(
  byId("state"),
);

export function showBanner(contact) {
  const { status, overview } = contact;
  // Out of sight it cannot be taken back in time, so only bad news is shown there.
  const isLive = status === "live" && !document.hidden;
  const said = isLive ? overview.verdict : { state: status === "live" ? "waiting" : status };
  document.body.dataset.contact = isLive ? "live" : said.state;
  byId("banner").dataset.state = said.state;
  const alarm = status === "live" && alarmBeyond(overview);
  byId("ribbon").dataset.state = (alarm || said).state;
  const inTab = status === "live" && overview.verdict.code > 0 ? overview.verdict : said;
  showTab(inTab, alarm, overview);
  showStanding(alarm);
  fill(byId("symbol"), symbol(said.state));
  fill(byId("ribbon"), symbol((alarm || said).state), titleFor(said, alarm, overview));
  fill(byId("state"), headline(said));
  fill(byId("reason"), isLive ? reasonFor(overview) : whyNotLive(contact));
  fill(
    byId("evidence"),
    (isLive ? evidence(overview) : []).map((text) => make("li", text)),
  );
  fill(
    byId("notices"),
    (isLive ? notices(overview) : []).map((text) => make("li", text)),
  );
  if (overview) showHeader(overview, isLive);
  return isLive;
}

function titleFor(said, alarm, overview) {
  const word = said.state !== "waiting" && headline(said);
  const machine = overview?.machine ?? "gearwatch";
  return joined(alarm && "Alarm", word, machine, sourceWord(overview?.verdict.source));
}

function showStanding(alarm) {
  const band = byId("standing");
  band.hidden = !alarm;
  if (!alarm) return;
  band.dataset.state = alarm.state;
  fill(band, symbol(alarm.state), `Alarm: ${alarm.name}`);
}

function showTab(said, alarm, overview) {
  document.title = titleFor(said, alarm, overview);
  const url = iconUrl((alarm || said).state);
  if (byId("icon").href !== url) byId("icon").href = url;
}

function showHeader({ machine, verdict, now }, isLive) {
  fill(byId("machine"), machine);
  const source = sourceWord(verdict.source);
  const badges = [source && `${source} data`, isLive && verdict.maintenance && "Maintenance"];
  fill(
    byId("badges"),
    badges.map((text) => text && make("span.badge", text)),
  );
  const tags = Object.entries(verdict.tags).map(([name, value]) => `${name} = ${value}`);
  const speed = verdict.rpm !== null && `${verdict.rpm.toFixed(0)} rpm`;
  fill(byId("facts"), isLive && joined(tags, speed, clock(1000 * now)));
}

const speakers = ({ sensors, verdict }) => sensors.filter((e) => e.said.state === verdict.state);

function reasonFor(overview) {
  const { verdict, alarms } = overview;
  const names = speakers(overview).map((each) => each.name);
  const who = names.length > MOST_NAMES ? `${names.length} sensors` : names.join(", ");
  return joined(
    verdict.reason ?? who,
    verdict.confidence !== null && `${sureness(verdict.confidence)} confidence`,
    verdict.agreement === "disagree" && "the sensors disagree",
    verdict.degraded && "a sensor is lost",
    alarms.length > 0 && `${alarms.length} ${alarms.length > 1 ? "alarms" : "alarm"}`,
  );
}

function evidence(overview) {
  const telling = speakers(overview).filter((each) => evidenceOf(each.said).length);
  const lines = telling.flatMap(({ name, said }) =>
    evidenceOf(said).map((text) => (telling.length > 1 ? `${name}: ${text}` : text)),
  );
  return lines.slice(0, MOST_EVIDENCE);
}

function whyNotLive({ status, answers, silentS }) {
  if (status === "locked") {
    return hasToken()
      ? "The agent refused that token."
      : "Open the link with the token, or type it.";
  }
  if (status !== "gone") return "Waiting for a verdict.";
  const cause = answers ? "The agent is stuck" : "The agent does not answer";
  const last = silentS === null ? "" : ` Last verdict ${duration(silentS)} ago.`;
  return `${cause}, so the machine's state is not known.${last}`;
}

function notices({ status, sensors, has_broker: hasBroker }) {
  const { maintenance: work, counters, problems } = status;
  const untried = sensors.filter((e) => e.said.model_data && e.status.source !== "simulated");
  return [
    !hasBroker &&
      "The MQTT broker is away, so dashboards get no verdicts or alarms. " +
        `${counters?.messages_waiting ?? 0} messages wait for it.`,
    work &&
      `Maintenance: no alarms until ${moment(work.until)}: ${joined(work.by, work.note)}`,
    status.other_agent && "Another agent publishes under this machine's name.",
    untried.length > 0 &&
      `The model has only seen simulated data: ${untried.map((each) => each.name).join(", ")}`,
    ...Object.entries(problems ?? {}).map(([part, why]) => `Problem with ${part}: ${why}`),
  ].filter(Boolean);
}
