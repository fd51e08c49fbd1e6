// What to run next, for a daemon that lacks the events that a view needs.

import { get, orError } from "./api.js";
import { heading } from "./controls.js";
import { card, h, hint, note, pair } from "./dom.js";
import { countOf, sentence } from "./format.js";
import { link } from "./route.js";

/** @type {Record<string, [title: string, gives: string, source: string, files: string]>} */
const FEEDS = {
  jobs: [
    "Send Slurm's jobs",
    "For GPU time, interruptions, waits and cost. This sends the last 30 days.",
    "sacct -aXDP -S now-30days -o JobIDRaw,User,Account,State,ExitCode,Submit,Start,End,NodeList,AllocTRES | ",
    "-",
  ],
  pods: [
    "Send pods",
    "The same, from Kubernetes.",
    "kubectl get nodes,pods --all-namespaces --output json | ",
    "-",
  ],
  faults: [
    "Send faults",
    "For the node to blame, lemons and MTBI. Run it on each node.",
    "journalctl -k -o json | ",
    "-",
  ],
  samples: [
    "Send GPU samples",
    "For idle GPUs, hangs and energy. Run it on each node, or start the daemon with --prometheus URL.",
    "nvidia-smi --query-gpu=timestamp,index,name,utilization.gpu,memory.used,power.draw --format=csv -l 30 | ",
    '--set node="$(hostname)" -',
  ],
  steps: [
    "Send a trainer's log",
    "For goodput, hangs and lost work.",
    "",
    "--format training --job JOB_ID train.log",
  ],
  power: [
    "Send power readings",
    "For stranded power and swings. The columns are time, board, watts and limit_watts.",
    "",
    "meters.csv",
  ],
};

/** @param {string} feed */
export function howToSend(feed) {
  const [title, gives, source, files] = FEEDS[feed];
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  return card(title, gives, h("pre", {}, `${source}fleetpulse send --url ${url} ${files}`));
}

export async function welcome() {
  const refused = await orError(get("rejected", { limit: "1" }));
  const [last] = refused instanceof Error ? [] : refused.rejected;
  return [
    heading("Fleet overview", "There are no events yet. This page fills in as they come."),
    last &&
      !(refused instanceof Error) &&
      note(
        `${countOf(refused.total, "record")} could not be read. The latest: `,
        sentence(last.cause),
      ),
    card(
      "Let it collect",
      h(
        "span",
        {},
        "Start the daemon with those of these that the site has. ",
        link("Feeds", "feeds"),
        " says whether they work.",
      ),
      h("pre", {}, "fleetpulse run --slurm --kubernetes --prometheus http://prometheus:9090"),
    ),
    pair(
      ...Object.keys(FEEDS).map(howToSend),
      card(
        "Or look around first",
        "On a simulated fleet, at a port of its own.",
        h("pre", {}, "fleetpulse demo"),
      ),
    ),
    hint("If the daemon has a write token, put it in FLEETPULSE_TOKEN."),
  ];
}
