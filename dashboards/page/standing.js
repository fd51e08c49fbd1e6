// How a job is doing and what lies ahead of it, in the same words wherever it appears.

import { badge } from "./dom.js";
import { between, compact, minute, percent, toSeconds, toTime, UNKNOWN, words } from "./format.js";

/** @import { JobSummary } from "./types.d.ts" */

export const END_STATES = [
  "completed",
  "failed",
  "node_fail",
  "oom",
  "timeout",
  "preempted",
  "cancelled",
  "maintenance",
  "unknown",
];

/** @type {Record<string, string | undefined>} */
export const TONES = {
  running: "active",
  healthy: "good",
  hung: "bad",
  slow: "warning",
  idle: "warning",
  silent: "warning",
  completed: "good",
  failed: "bad",
  node_fail: "bad",
  oom: "bad",
  timeout: "warning",
  unknown: "warning",
};

/** @param {string} state */
export const stateBadge = (state) => badge(words(state), TONES[state]);

/** @param {JobSummary} job */
export const standingOf = ({ health, end_state, state }) => health ?? end_state ?? state;

/** @param {JobSummary} job */
export const isStopped = ({ health, state }) =>
  health === "hung" || health === "idle" || state === "silent";

/** @type {(job: JobSummary, now: string | null) => string | null} What its badge leaves out. */
export function standingText(job, now) {
  const ago = (/** @type {string | null} */ time) =>
    `for ${between(time, now)}, since ${minute(time)}`;
  switch (standingOf(job)) {
    case "hung":
      return `no progress ${ago(job.last_work)}`;
    case "idle":
      return `no work ${ago(job.last_work)}`;
    case "slow":
      return `at ${percent(job.speed_ratio)} of its usual speed`;
    case "silent":
      return `not heard of ${ago(job.last_event)}`;
    case "queued":
      return `for ${between(job.waiting_since, now)}${job.wait_reason ? `: ${job.wait_reason}` : ""}`;
    default:
      return null;
  }
}

/** A job that has stopped has no throughput, whatever it last reported. */
export const throughputText = (/** @type {JobSummary} */ job) =>
  job.throughput === null || isStopped(job) ? UNKNOWN : `${compact(job.throughput)} ${job.unit}/s`;

/**
 * The next thing that should happen to the job, and when.
 * @type {(job: JobSummary) => {label: string, time: string, detail: string} | null}
 */
export function outlook(job) {
  const { finish, expected_start: start, started, health, descriptors } = job;
  const likely = (/** @type {{p10: string, p90: string}} */ { p10, p90 }) =>
    `80% interval ${minute(p10)} to ${minute(p90)}`;
  if (start) return { label: "Expected start", time: minute(start.p50), detail: likely(start) };
  if (job.state !== "running") return null;
  const limit =
    started && descriptors.time_limit_s
      ? toTime(toSeconds(started) + descriptors.time_limit_s)
      : null;
  if (isStopped(job)) {
    const detail = limit ? `its time limit is at ${minute(limit)}` : "it has no time limit";
    return { label: `No finish while ${health}`, time: UNKNOWN, detail };
  }
  const isPastLimit = finish && limit && toSeconds(finish.p50) > toSeconds(limit);
  if (limit && (isPastLimit || finish?.hits_limit)) {
    const detail = isPastLimit
      ? `its work would end about ${minute(finish.p50)}`
      : "like jobs have run into theirs";
    return { label: "Time limit comes first", time: minute(limit), detail };
  }
  if (!finish) return null;
  return health === "slow"
    ? {
        label: "Finish is uncertain",
        time: UNKNOWN,
        detail: `after ${minute(finish.p50)} if it stays slow`,
      }
    : { label: "Expected finish", time: minute(finish.p50), detail: likely(finish) };
}
