// Paths are relative, so the page also works behind a proxy that adds a prefix.

import { sentence } from "./format.js";

// scripts/lint generates types.d.ts from the daemon's OpenAPI description.
/** @import { paths, Problem } from "./types.d.ts" */

/** @typedef {Record<string, string | undefined>} Query */

/**
 * A route as `get` and `post` take it: after /v1/, with any text for its parameters.
 * @template Route
 * @typedef {Route extends `/v1/${infer Start}{${string}` ? `${Start}${string}`
 *   : Route extends `/v1/${infer Path}` ? Path : never} PathOf
 */

/**
 * @template Operation
 * @typedef {Operation extends {responses: {200: {content: {"application/json": infer Body}}}}
 *   ? Body : never} BodyOf
 */

/**
 * What each path answers to a method.
 * @template {"get" | "post"} [Method="get"]
 * @typedef {{
 *   [Route in keyof paths as paths[Route][Method] extends object ? PathOf<Route> : never]:
 *     BodyOf<paths[Route][Method]>
 * }} Answers
 */

/** @typedef {Answers["clusters"]} Fleet */

const PATIENCE_MS = 60_000;
const UNREACHABLE = "fleetpulse is unreachable. Is the daemon running?";

/** @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value).replaceAll("%3A", ":")}`] : [],
  );
  return given.length > 0 ? `?${given.join("&")}` : "";
}

/** @type {(...segments: string[]) => string} */
export const pathOf = (...segments) => segments.map(encodeURIComponent).join("/");

/** The daemon's own refusal of a request, as opposed to a failure to reach it. */
export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor({ detail, field = "", status }) {
    // A prediction's message begins with the field's name in the API.
    const text = detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail;
    super(sentence(text));
    this.field = field;
    this.status = status;
  }
}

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
    const isLate = cause.name === "TimeoutError";
    throw new Error(isLate ? "fleetpulse did not answer within a minute." : UNREACHABLE, { cause });
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (typeof answer?.detail === "string") throw new Refusal(answer);
  throw new Error(`${UNREACHABLE} Something before it answered with status ${response.status}.`);
}

/** @type {<Path extends keyof Answers>(path: Path, query?: Query) => Promise<Answers[Path]>} */
export const get = (path, query = {}) => request(`v1/${path}${queryString(query)}`, {});

/**
 * Sends one request, and so never gets the array that answers a batch.
 * @type {<Path extends keyof Answers<"post">>(path: Path, body: Record<string, unknown>) =>
 *   Promise<Exclude<Answers<"post">[Path], unknown[]>>}
 */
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
