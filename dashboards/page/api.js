// Paths are relative, so the page also works behind a proxy that adds a prefix.

/** @typedef {Record<string, string | undefined>} Query */

const PATIENCE_MS = 60_000;

/** @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value).replaceAll("%3A", ":")}`] : [],
  );
  return given.length > 0 ? `?${given.join("&")}` : "";
}

/** @type {(...segments: string[]) => string} */
export const pathOf = (...segments) => segments.map(encodeURIComponent).join("/");

/**
 * Rejects with a message for people.
 * @param {string} target
 * @param {RequestInit} options
 */
async function request(target, options) {
  const response = await fetch(target, {
    ...options,
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch((cause) => {
    throw new Error("fleetpulse did not answer. Is the daemon running?", { cause });
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const detail = answer?.detail ?? `status ${response.status}, and no answer from fleetpulse`;
  throw new Error(`The request failed: ${detail}`);
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export const get = (path, query = {}) => request(`v1/${path}${queryString(query)}`, {});

/** @type {(path: string, body: object) => Promise<any>} */
export const post = (path, body) =>
  request(`v1/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/**
 * For a part of a view whose failure should spare the rest.
 * @type {<Value>(answer: Promise<Value>) => Promise<Value | Error>}
 */
export const orError = (answer) => answer.catch((error) => error);
