// Joins the parts of the page.

import { showAlarms } from "./alarms.js";
import { keepToken, takeTokenFromLink } from "./api.js";
import { showBanner } from "./banner.js";
import { contact, keepContact } from "./contact.js";
import { Detail } from "./detail.js";
import { byId } from "./dom.js";
import { showSensors } from "./sensors.js";
import { trendsOf } from "./trends.js";

let trended = null;
const heard = (name, detail) => name === trended && trendsOf(name, detail);
const details = {
  vibration: new Detail("vibration", heard),
  thermal: new Detail("thermal", heard),
};
const chosen = () => Object.values(details).map((each) => each.name);

function choose({ name, status }) {
  trended = name;
  details[status.type].pick(name);
  show();
}

function show() {
  const { overview, status } = contact;
  byId("unlock").hidden = status !== "locked";
  // A part that fails to draw must not leave an old state standing.
  let isDrawn = false;
  try {
    const isLive = showBanner(contact);
    if (!overview || status === "locked") return;
    for (const detail of Object.values(details)) detail.follow(overview.sensors);
    if (!chosen().includes(trended) || !trended) trended = chosen().find(Boolean);
    showAlarms(overview, isLive);
    showSensors(overview, isLive, chosen(), choose);
    isDrawn = true;
  } finally {
    byId("main").hidden = !isDrawn;
  }
}

byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
  byId("token").value = "";
};
addEventListener("hashchange", takeTokenFromLink);
takeTokenFromLink();
keepContact(show);
