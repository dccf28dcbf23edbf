// Requests to the agent, with the token if there is one.

const TOKEN_KEY = "gearwatch-token";
let token = null;
try {
  token = localStorage.getItem(TOKEN_KEY);
} catch {
  // Storage is forbidden, so a token lasts as long as the page.
}

export const hasToken = () => Boolean(token);

export function keepToken(given) {
  token = given.replace(/[^!-~]/g, ""); // a header can hold nothing else
  try {
    localStorage.setItem(TOKEN_KEY, token);
  } catch {
    // As above.
  }
}

/** A link brings it after the `#`, which browsers send to no server or proxy. */
export function takeTokenFromLink() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given === null) return;
  keepToken(given);
  history.replaceState(null, "", location.pathname);
}

/** A refusal is thrown, with its `status`. `read` names the response's method for the body. */
export async function ask(path, query = {}, { limitMs = 60_000, read = "json" } = {}) {
  const pairs = Object.entries(query).flatMap(([key, all]) => [all].flat().map((e) => [key, e]));
  const cancel = new AbortController();
  const timer = setTimeout(() => cancel.abort(), limitMs);
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(pairs)}`, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: cancel.signal,
    });
    if (response.ok) return await response[read]();
    throw Object.assign(new Error(await response.text()), { status: response.status });
  } finally {
    clearTimeout(timer);
  }
}

/** Float32 values in base64. What is not finite becomes a gap. */
export function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (each) => each.charCodeAt(0));
  return Array.from(new Float32Array(bytes.buffer), (e) => (Number.isFinite(e) ? e : null));
}
