#include <fmt/core.h>

#include <limits>

#include "answers/paging.h"
#include "answers/parameters.h"
#include "answers/reliability/descriptions.h"
#include "answers/share/common.h"
#include "answers/share/queue.h"

namespace fleetpulse::answers {
namespace {

constexpr http::Text kQueuedJob{"job", "ID", "Of the waiting jobs, only this one"};

struct QueueAnswer {
  std::optional<Time> as_of;
  QueueAdvice advice;
  std::vector<std::string> notes;
};

std::vector<std::string> notes_on(const QueueAdvice& advice) {
  std::vector<std::string> notes;
  std::vector<std::string> of_unknown_size;
  std::size_t waiting_jobs = 0;
  for (const share::PoolSummary& pool : advice.pools) {
    waiting_jobs += static_cast<std::size_t>(pool.waiting_jobs);
    if (!pool.gpus && pool.waiting_jobs > 0) {
      of_unknown_size.push_back(pool.name.cluster);
    }
  }
  if (!of_unknown_size.empty()) {
    notes.push_back(fmt::format(
        "in {}, the size is unknown, so jobs are ordered but none is told to start: configure gpus",
        clusters_named(of_unknown_size)));
  }
  note_teams_left_out(advice.teams_left_out, notes);
  note_truncation(advice.jobs.size(), waiting_jobs, "waiting jobs", "first in their pools", notes);
  note_truncation(advice.preemptible.size(), advice.preemptible_count, "preemptible jobs",
                  "with least to lose", notes);
  note_truncation(advice.drains.size(), advice.drain_count, "nodes to drain", "held longest",
                  notes);
  return notes;
}

QueueAnswer answer_queue(const Asking& asking) {
  const std::optional<std::string> job = kQueuedJob(asking.parameters);
  const std::size_t offset = list_offset(asking.parameters);
  Selection selection = selection_of(asking);
  const std::size_t end = offset + selection.limit;
  // A job's place and advice depend on all the jobs before it.
  selection.limit = job ? std::numeric_limits<std::size_t>::max() : end;
  QueueAnswer answer{as_of(asking.snapshot), advise_queue(asking.snapshot, selection)};
  QueueAdvice& advice = answer.advice;
  answer.notes = notes_on(advice);
  std::erase_if(advice.jobs,
                [&](const share::QueuedJob& each) { return job && each.subject.job != *job; });
  const auto keep_page = [&](auto& list) {
    list.erase(list.begin() + static_cast<std::ptrdiff_t>(std::min(end, list.size())), list.end());
    drop_first(list, offset);
  };
  keep_page(advice.jobs);
  keep_page(advice.preemptible);
  keep_page(advice.drains);
  return answer;
}

std::string explanation_of(const share::QueuedJob& job) {
  const share::TeamStatus& status = job.subject.status;
  switch (job.reason) {
    case share::Reason::kOverdue:
      return "it has been first in its team's line for too long";
    case share::Reason::kFastLane:
      return "it is a small debug job";
    case share::Reason::kBackfill:
      return "it fits now, and should not delay the job that GPUs are held for";
    case share::Reason::kTooLarge:
      return "it needs more GPUs than are in service";
    case share::Reason::kBlocked:
      return "its scheduler will not start it: " + job.blocked_by;
    case share::Reason::kFairShare:
    case share::Reason::kInTurn:
      break;
  }
  return fmt::format("{} has lately received {} GPU-hours and was owed {}{}", job.subject.budget,
                     number(status.decayed.received), number(status.decayed.owed),
                     status.has_spent_budget ? "; its budget is spent" : "");
}

void describe_pool_name(json::Object& out, const share::PoolName& pool) {
  out.field("cluster", pool.cluster);
  out.field("hardware", json::or_null(pool.hardware), "Null where the whole cluster is one pool");
}

void describe_advised_job(json::Object& out, const share::AdvisedJob& job) {
  describe_pool_name(out, job.pool);
  out.field("job", job.job);
  out.field("team", json::or_null(job.team));
  out.field("budget", job.budget, "The team that it counts under");
  out.field("gpus", job.gpus);
  out.field("recent_gpu_hours", job.status.decayed.received, "Of that team, decayed");
  out.field("recent_owed_gpu_hours", job.status.decayed.owed, "Of that team, decayed");
  out.field("over_budget", job.status.is_over_budget,
            "Whether that team has spent its GPU-hours, or has more than its share");
}

void describe_queued_job(json::Object& out, const share::QueuedJob& job) {
  out.name("QueuedJob");
  out.field("position", job.position, "In its pool, from 1");
  describe_advised_job(out, job.subject);
  out.field("waiting_since", job.waiting_since);
  out.field("expected_runtime_s", job.expected_runtime, "The predicted P90, up to its limit");
  out.field("reason", job.reason);
  out.field("explanation", explanation_of(job));
  out.field("starts_now", job.starts_now, "Null where the pool's size is not known");
  out.field("preempts", job.preempts, "Jobs to stop, so that it can start now");
  out.field("reserved_for", job.reserved_for, "When the first job that must wait should fit");
}

void describe_preemptible_job(json::Object& out, const share::PreemptibleJob& job) {
  out.name("PreemptibleJob");
  describe_advised_job(out, job.subject);
  out.field("preemptible_since", job.protected_until, "When its protection from preemption ended");
  out.field("unsaved_gpu_hours", json::known_if(job.reports_steps, job.unsaved_gpu_hours),
            "Since its last checkpoint. Null if it reports no steps");
}

void describe_node_drain(json::Object& out, const share::NodeDrain& drain) {
  out.name("NodeDrain");
  out.field("cluster", drain.cluster);
  out.field("node", drain.node);
  out.field("jobs", drain.jobs);
  out.field("drain_at", drain.drain_at, "When the last of its jobs may be stopped");
}

void describe_pool(json::Object& out, const share::PoolSummary& pool) {
  out.name("Pool");
  describe_pool_name(out, pool.name);
  out.field("gpus", pool.gpus, "In service, or still held by a job");
  out.field("held_gpus", pool.held_gpus);
  out.field("waiting_jobs", pool.waiting_jobs);
  out.field("waiting_gpus", pool.waiting_gpus);
}

void describe_queue(json::Object& out, const QueueAnswer& answer) {
  const QueueAdvice& advice = answer.advice;
  out.name("Queue");
  describe_as_of(out, answer.as_of);
  out.field("jobs", advice.jobs, describe_queued_job);
  out.field("preemptible", advice.preemptible, describe_preemptible_job,
            "Least unsaved work first");
  out.field("preemptible_count", advice.preemptible_count, "Before `limit` and `offset`");
  out.field("drains", advice.drains, describe_node_drain, "Nodes that are broken or drained");
  out.field("drain_count", advice.drain_count, "Before `limit` and `offset`");
  out.field("pools", advice.pools, describe_pool);
  out.field("notes", answer.notes, "Sentences for people");
}

std::string pool_cell(const Json& job) {
  const Json& hardware = job.at("hardware");
  return text(job.at("cluster")) + (hardware.is_null() ? "" : " " + text(hardware));
}

std::string action_cell(const Json& job) {
  if (job.at("starts_now") == true) {
    return job.at("preempts").empty() ? "start" : "preempt " + comma_separated(job.at("preempts"));
  }
  return job.at("reserved_for").is_null() ? "wait"
                                          : "hold until " + minute_of(job.at("reserved_for"));
}

std::vector<std::string> queued_row(const Json& job) {
  return {pool_cell(job),
          number_at(job, "/position"),
          text(job.at("job")),
          number_at(job, "/gpus"),
          duration_at(job, "/expected_runtime_s"),
          action_cell(job),
          text(job.at("reason")),
          text(job.at("explanation"))};
}

std::vector<std::string> preemptible_row(const Json& job) {
  return {pool_cell(job),
          text(job.at("job")),
          text(job.at("budget")),
          number_at(job, "/gpus"),
          minute_of(job.at("preemptible_since")),
          number_at(job, "/unsaved_gpu_hours")};
}

std::string queue_page(const Json& document) {
  const auto drain_row = [&](const Json& node) {
    return std::vector<std::string>{
        text(node.at("cluster")), text(node.at("node")),
        node.at("drain_at") == document.at("as_of") ? "now" : minute_of(node.at("drain_at")),
        comma_separated(node.at("jobs"))};
  };
  const std::string waiting =
      titled_table("Waiting jobs, in the order that they should start",
                   {"lrlrrlll", {"pool", "", "job", "GPUs", "runtime P90", "advice", "reason", ""}},
                   document.at("jobs"), queued_row);
  return join_sections(
      {dateline_of(document), waiting.empty() ? "No job is waiting.\n" : waiting,
       titled_table("May be preempted, least unsaved work first",
                    {"lllrlr", {"pool", "job", "budget", "GPUs", "since", "unsaved GPU-hours"}},
                    document.at("preemptible"), preemptible_row),
       titled_table("Nodes that await repair", {"llll", {"cluster", "node", "can drain", "jobs"}},
                    document.at("drains"), drain_row),
       note_lines(document.at("notes"))},
      "");
}

}  // namespace

Question queue_question() {
  return {.name = "get_queue",
          .path = "/v1/queue",
          .command = "queue",
          .summary = "Show what should start, what may be preempted, and when nodes can drain",
          .parameters = {kOnlyCluster, kQueuedJob, kLimit, kListOffset},
          .answer = {answer_queue, describe_queue},
          .tables = [](std::string_view text) { return read_document(text, queue_page); }};
}

}  // namespace fleetpulse::answers
