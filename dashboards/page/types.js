// The API's answers, as far as the page reads them. Only the type checker loads this file.

/**
 * @typedef {Record<string, number>} GpuHours By bucket, with `allocated`.
 * @typedef {{from: string, to?: string, gpu_hours: GpuHours}} Period
 * @typedef {{value: number | null, low: number | null, high: number | null}} Interval
 */

/**
 * @typedef {object} Cluster
 * @property {string} cluster
 * @property {string} first_event
 * @property {string} last_event
 * @property {number} mtbi_target_gpu_hours
 */

/**
 * @typedef {{as_of: string | null, clusters: Cluster[]}} Fleet
 * @typedef {(query: import("./api.js").Query, fleet: Fleet) => Promise<import("./dom.js").Child[]>} View
 */

/**
 * @typedef {object} Ledger
 * @property {GpuHours} gpu_hours
 * @property {number | null} goodput
 * @property {number | null} goodput_coverage
 * @property {number | null} goodput_estimated
 * @property {{all: number, infrastructure: number}} interruptions
 */

/**
 * @typedef {object} Board
 * @property {string} board
 * @property {number} load_watts
 * @property {number | null} limit_watts
 * @property {number | null} gpus
 * @property {boolean} silent
 * @property {boolean} reads_zero
 * @property {string | null} parent
 * @property {boolean} summed
 */

/**
 * @typedef {object} Power
 * @property {string} cluster
 * @property {number | null} limit_watts
 * @property {number | null} stranded_watts
 * @property {number | null} stranded_ratio
 * @property {number | null} gpu_raise_watts
 * @property {string | null} tightest_board
 * @property {Board[]} boards
 */

/**
 * @typedef {Ledger & {
 *   mtbi_gpu_hours: {infrastructure: Interval},
 *   faults: {count: number, nodes_down: number, mttr_hours: number | null} | null,
 *   power: Power[],
 * }} Figures
 * @typedef {{jobs: number, p50_s: number | null, p90_s: number | null}} Waits
 * @typedef {{key: string, attempts: number, allocated_gpu_hours: number, waits: Waits}} MixRow
 * @typedef {Figures & {
 *   key: string | null,
 *   cluster?: string,
 *   from: string,
 *   to: string,
 *   waits?: Waits,
 * }} Group
 * @typedef {{from: string | null, to: string | null, as_of: string | null}} Dated
 * @typedef {Figures & Dated & {
 *   attempts_without_gpus: number,
 *   clusters_without_fault_feed: string[],
 *   feed_outages: { cluster: string, from: string, to: string | null }[],
 *   notes: string[],
 *   job_mix?: {by_state: MixRow[], by_size: MixRow[]},
 *   by?: string,
 *   groups?: Group[],
 * }} Report
 */

/**
 * @typedef {object} JobSummary
 * @property {string} cluster
 * @property {string} job
 * @property {string} state
 * @property {string | null} end_state
 * @property {number} attempt_count
 * @property {string | null} started
 * @property {string} last_event
 * @property {number | null} step
 * @property {number | null} throughput
 * @property {string} unit
 * @property {{p10: string, p50: string, p90: string, hits_limit: boolean | null} | null} finish
 * @property {Record<string, any>} descriptors
 */

/**
 * @typedef {{time: string, node: string, xid: number | null, category: string}} Fault
 * @typedef {Ledger & {
 *   started: string,
 *   ended: string | null,
 *   state: string | null,
 *   reason: string | null,
 *   sizes: {gpus: number}[],
 *   placements: {nodes: string[]}[],
 * }} Attempt
 */

/**
 * @typedef {object} Interruption
 * @property {string} time
 * @property {number} attempt
 * @property {string} kind
 * @property {string} cause
 * @property {boolean} infrastructure
 * @property {Fault | null} fault
 * @property {{reason: string} | null} failure
 * @property {GpuHours} cost_gpu_hours
 */

/**
 * @typedef {{time: string, step: number | null, throughput: number | null, steps_per_s: number | null}} Point
 * @typedef {JobSummary & {
 *   ledger: Ledger,
 *   attempts: Attempt[],
 *   interruptions: Interruption[],
 *   throughput_history: Point[],
 * }} Job
 */

/**
 * @typedef {object} Timeline
 * @property {string | null} from
 * @property {string | null} to
 * @property {number | null} period_s
 * @property {Period[]} periods
 * @property {number} checkpoint_count
 * @property {{time: string, step: number}[]} checkpoints
 */

/**
 * @typedef {object} Option
 * @property {string | null} hardware
 * @property {number | null} throughput
 * @property {number | null} throughput_low
 * @property {number | null} throughput_high
 * @property {string} basis
 * @property {number} history_runs
 * @property {number | null} cost_per_hour
 * @property {number | null} cost_total
 * @property {number | null} throughput_per_cost
 * @property {number | null} effective_throughput_per_cost
 * @property {number | null} throughput_per_watt
 * @property {{p10: number, p50: number, p90: number} | null} runtime_s
 * @property {number | null} safe_limit_s
 * @property {boolean} feasible
 * @property {boolean | null} meets_deadline
 * @property {string[]} notes
 */

/** @typedef {{unit: string, options: Option[]}} Prediction */

/**
 * @typedef {object} Incident
 * @property {string} cluster
 * @property {string} time
 * @property {string} cause
 * @property {boolean} infrastructure
 * @property {string} scope
 * @property {Fault | null} fault
 * @property {{reason: string} | null} failure
 * @property {string | null} hostlist
 * @property {number} interruptions
 * @property {{gpu_hours: number, estimated_gpu_hours: number}} cost
 * @property {{job: string, gpus: number, team: string | null}[]} jobs
 */

/**
 * @typedef {object} NodeSummary
 * @property {string} cluster
 * @property {string} node
 * @property {boolean} lemon
 * @property {string | null} advice
 * @property {string} evidence
 * @property {number} failures
 * @property {number} expected_failures
 * @property {number} days_in_service
 * @property {Record<string, number>} failures_by_cause
 * @property {number} shared_failures
 * @property {string | null} last_failure
 * @property {number} warnings
 * @property {number} times_out_of_service
 * @property {number} interruptions
 * @property {{gpu_hours: number}} cost
 * @property {boolean} down
 * @property {string | null} state
 * @property {string | null} reason
 * @property {string | null} hardware
 * @property {string | null} rack
 */

/**
 * @typedef {NodeSummary & {
 *   faults: (Fault & {gpu: string | null, severity: string, message: string | null})[],
 *   repairs: {time: string, gpu: string | null, category: string | null}[],
 *   states: ({time: string} & Record<"state" | "reason" | "driver" | "firmware", string | null>)[],
 *   outages: {from: string, to: string | null}[],
 *   incidents: Incident[],
 * }} NodeHistory
 */

/**
 * @typedef {object} InferenceOption
 * @property {string} hardware
 * @property {string} basis
 * @property {Record<"p50" | "p90" | "p99", number> | null} ttft_s
 * @property {InferenceOption["ttft_s"]} tpot_s
 * @property {InferenceOption["ttft_s"]} latency_s
 * @property {number | null} cost_per_million_tokens
 * @property {boolean | null} meets_objective
 * @property {boolean} feasible
 * @property {string[]} notes
 */

/**
 * @typedef {Record<string, number> | null} Scores
 * @typedef {object} Models
 * @property {{live: Scores}} throughput
 * @property {{live: Scores, serves_last_two: boolean}} runtime
 * @property {{live: Scores, serving: string | null, rows: number}} inference
 */

/**
 * @typedef {Record<"weight" | "gpu_hours" | "spent_gpu_hours", number | null> & {
 *   period: string | null,
 * }} Budget
 * @typedef {object} Team
 * @property {string} team
 * @property {string[]} members
 * @property {number} member_count
 * @property {Budget[]} budgets
 * @property {string | null} runs_out
 * @property {number} owed_gpu_hours
 * @property {number} received_gpu_hours
 * @property {number | null} received_ratio
 * @property {number | null} delivered_ratio
 * @property {number | null} top_priority_ratio
 * @property {Record<string, {p50_s: number | null, p90_s: number | null}>} waits
 * @property {{jobs: number | null, wasted_gpu_hours: number | null}} squatting
 */

/**
 * @typedef {{cluster: string, job: string, team: string | null, gpus: number}} TeamJob
 * @typedef {TeamJob & {
 *   user: string | null,
 *   cause: string,
 *   since: string,
 *   is_running: boolean,
 *   wasted_gpu_hours: number,
 * }} Squatter
 * @typedef {Dated & {
 *   reference_hardware: string | null,
 *   top_priority: string | null,
 *   total: Team,
 *   teams: Team[],
 *   clusters: {
 *     cluster: string,
 *     capacity_gpu_hours: number | null,
 *     allocated_gpu_hours: number,
 *     utilization: number | null,
 *   }[],
 *   squatters: Squatter[],
 *   notes: string[],
 * }} Share
 */

/**
 * @typedef {TeamJob & {hardware: string | null, budget: string}} AdvisedJob
 * @typedef {AdvisedJob & {
 *   position: number,
 *   waiting_since: string,
 *   reason: string,
 *   explanation: string,
 *   starts_now: boolean | null,
 *   preempts: string[],
 *   reserved_for: string | null,
 * }} QueuedJob
 * @typedef {object} Queue
 * @property {string | null} as_of
 * @property {QueuedJob[]} jobs
 * @property {(AdvisedJob & {unsaved_gpu_hours: number | null})[]} preemptible
 * @property {{cluster: string, node: string, jobs: string[], drain_at: string}[]} drains
 * @property {{waiting_jobs: number}[]} pools
 * @property {string[]} notes
 */

export {};
