// Builds elements. Strings only ever become text.

export const byId = (id) => document.getElementById(id);

/** `kind` is a tag with classes, such as `span.faint`. A plain object holds attributes. */
export function make(kind, ...parts) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const part of parts.flat()) {
    if (part?.constructor !== Object) {
      if (part) node.append(part);
      continue;
    }
    for (const [name, value] of Object.entries(part)) {
      if (name === "style") Object.assign(node.style, value);
      else if (name.startsWith("on")) node[name] = value;
      else node.setAttribute(name, value);
    }
  }
  return node;
}

/** Leaves equal content alone, so that focus, a selection and a screen reader are not upset. */
export function fill(node, ...parts) {
  const fresh = [...make("div", ...parts).childNodes];
  const old = node.childNodes;
  if (fresh.length !== old.length || fresh.some((each, n) => !each.isEqualNode(old[n]))) {
    node.replaceChildren(...fresh);
  }
}

/** Buttons for `[value, text]` pairs, of which one is pressed. */
export function choices(options, chosen, choose) {
  const button = ([value, text]) =>
    make("button", text, { "aria-pressed": value === chosen, onclick: () => choose(value) });
  return make("div.choices", options.length > 1 ? options.map(button) : []);
}

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const percent = (share) => `${100 * share}%`;
