#include "answers/jobs/tables.h"

#include <absl/strings/str_join.h>

#include "answers/activity/descriptions.h"
#include "answers/cells.h"
#include "answers/reliability/descriptions.h"
#include "base/time_parser.h"

namespace fleetpulse::answers {
namespace {

constexpr std::size_t kInterruptionsShown = 5;

Time time_of(const Json& time) {
  return parse_time(time.get<std::string>(), "UTC").value_or(Time{});
}

std::string time_between(const Json& from, const Json& to) {
  return hours(to_hours(time_of(to) - time_of(from)));
}

std::string descriptor(const Json& job, const char* name) {
  return text(job.at("descriptors").value(name, Json()));
}

std::string gpus_of(const Json& job) {
  return number(number_in(job.at("descriptors").value("gpus", Json())));
}

/// The one word that says most: how the job ended, else its health, else its state.
std::string status_of(const Json& job) {
  for (const char* key : {"end_state", "health"}) {
    if (!job.at(key).is_null()) {
      return text(job.at(key));
    }
  }
  return text(job.at("state"));
}

bool is_stuck(const Json& job) {
  return !job.at("last_work").is_null();
}

/// When the job's time limit will stop it.
std::optional<Time> limit_of(const Json& job) {
  const auto limit_s = number_in(job.at("descriptors").value("time_limit_s", Json()));
  return limit_s ? std::optional{time_of(job.at("started")) + from_seconds(*limit_s)}
                 : std::nullopt;
}

bool limit_comes_first(const Json& job) {
  const Json& finish = job.at("finish");
  return limit_of(job) && (is_stuck(job) || (!finish.is_null() && finish.at("hits_limit") == true));
}

/// Why a job waits, or when it will end, in a few words.
std::string outlook_of(const Json& job) {
  if (job.at("state") == "queued") {
    const Json start = job.value("expected_start", Json());
    if (start.is_null()) {
      return text(job.at("wait_reason"));
    }
    const Json& reason = job.at("wait_reason");
    return "may start about " + minute_of(start.at("p50")) +
           (reason.is_null() ? "" : "; " + text(reason));
  }
  if (job.at("state") == "running" && limit_comes_first(job)) {
    return "limit at " + minute_of(format_time(*limit_of(job)));
  }
  const Json& finish = job.at("finish");
  if (finish.is_null() || is_stuck(job)) {
    return "";
  }
  return (finish.at("basis") == "progress" ? "ends about " : "may end about ") +
         minute_of(finish.at("p50"));
}

std::string draw_jobs(const Json& answer) {
  const Table table("llllrllll", {"cluster", "job", "user", "team", "GPUs", "hardware", "status",
                                  "last event", ""});
  std::string rows = titled_table("Jobs", table, answer.at("jobs"), [](const Json& job) {
    return std::vector{text(job.at("cluster")),
                       text(job.at("job")),
                       descriptor(job, "user"),
                       descriptor(job, "team"),
                       gpus_of(job),
                       descriptor(job, "hardware"),
                       status_of(job),
                       minute_of(job.at("last_event")),
                       outlook_of(job)};
  });
  if (!answer.at("next").is_null()) {
    rows += "There are more: raise --limit, or give --offset.\n";
  }
  return join_sections({dateline_of(answer), rows.empty() ? "No job matches.\n" : rows}, "");
}

std::string health_sentence(const Json& job, const Json& now) {
  const Json& health = job.at("health");
  if (health.is_null()) {
    return figure(job, "/activity/coverage") > 0
               ? "Its health is not known: it has reported too few steps, and no sample shows it "
                 "at work just now."
               : "Its health is not known, since it has reported too few steps.";
  }
  if (is_stuck(job)) {
    const std::string suspect = suspect_phrase(job);
    return fmt::format("It has done no work for {}, since {}.{}",
                       time_between(job.at("last_work"), now), minute_of(job.at("last_work")),
                       suspect.empty() ? "" : ' ' + suspect + '.');
  }
  return health == "slow" ? fmt::format("It runs at {} of its usual speed.",
                                        percent(figure(job, "/speed_ratio")))
                          : "";
}

std::string finish_sentence(const Json& job, const Json& now) {
  const std::optional<Time> limit = limit_of(job);
  const std::string limit_text = limit ? minute_of(format_time(*limit)) : "";
  const Json& finish = job.at("finish");
  if (limit && *limit < time_of(now)) {
    return fmt::format("Its time limit passed at {}.", limit_text);
  }
  if (finish.is_null() || is_stuck(job)) {
    return limit ? fmt::format("Its time limit stops it at {}.", limit_text) : "";
  }
  const std::string earliest = minute_of(finish.at("p10"));
  const std::string latest = minute_of(finish.at("p90"));
  const std::string expected =
      "about " + minute_of(finish.at("p50")) +
      (earliest == latest ? "" : fmt::format(" (likely from {} to {})", earliest, latest)) +
      (finish.at("basis") == "progress" ? "" : ", going by other jobs");
  if (!limit_comes_first(job)) {
    return fmt::format("It should end {}{}.", expected,
                       limit ? "; its limit is at " + limit_text : "");
  }
  // A finish from similar jobs is itself cut off at the limit, so it says nothing more.
  return fmt::format("Its time limit comes first, at {}.", limit_text) +
         (finish.at("basis") == "progress" ? fmt::format(" Its work would end {}.", expected) : "");
}

std::vector<std::string> state_sentences(const Json& job, const Json& now) {
  const Json& state = job.at("state");
  if (state == "queued") {
    const Json& reason = job.at("wait_reason");
    std::vector lines{fmt::format("It has waited for {}. {}",
                                  time_between(job.at("waiting_since"), now),
                                  reason.is_null() ? "The scheduler has given no reason."
                                                   : "The scheduler says: " + text(reason))};
    if (const Json start = job.value("scheduler_expected_start", Json()); !start.is_null()) {
      lines.push_back(fmt::format("The scheduler expects it to start at {}.", minute_of(start)));
    }
    if (const Json start = job.value("expected_start", Json()); !start.is_null()) {
      lines.push_back(fmt::format("It may start about {}, and probably by {}.",
                                  minute_of(start.at("p50")), minute_of(start.at("p90"))));
    }
    return lines;
  }
  if (state == "silent") {
    return {fmt::format("Nothing has been heard of it since {}.", minute_of(job.at("last_event")))};
  }
  if (job.at("attempts").empty()) {
    return {fmt::format("It ended at {}, and no start of it is known.",
                        minute_of(job.at("last_event")))};
  }
  const Json& latest = job.at("attempts").back();
  const std::string attempt = fmt::format("Attempt {}", job.at("attempts").size());
  const std::string step = job.at("step").is_null() ? "" : ", to step " + number_at(job, "/step");
  if (state == "ended" && latest.at("state") != job.at("end_state")) {
    return {fmt::format("It ended at {}, while waiting to run again.",
                        minute_of(job.at("last_event")))};
  }
  if (state == "ended") {
    const Json& failure = latest.at("failure");
    const Json& why = failure.is_null() ? latest.at("reason") : failure.at("reason");
    return {fmt::format("{} ran for {}{}, and ended at {}.", attempt,
                        time_between(latest.at("started"), latest.at("ended")), step,
                        minute_of(latest.at("ended"))),
            why.is_null() ? "" : "The reason: " + text(why)};
  }
  return {
      health_sentence(job, now),
      fmt::format("{} has run for {}{}.", attempt, time_between(latest.at("started"), now), step),
      finish_sentence(job, now)};
}

std::vector<std::string> usage_sentences(const Json& job, const Json& currency) {
  const Json& ledger = job.at("ledger");
  if (figure(ledger, "/gpu_hours/allocated") <= 0.) {
    return {};
  }
  const std::string cost = job.at("cost").is_null()
                               ? "at a cost that is not known, for want of a price"
                               : "which cost " + number_at(job, "/cost") +
                                     (currency.is_null() ? "" : ' ' + text(currency));
  Json unproductive = Json::object();
  for (const auto& [bucket, gpu_hours] : ledger.at("gpu_hours").items()) {
    if (bucket != "allocated" && bucket != "productive" && bucket != "queued" && gpu_hours > 0) {
      unproductive[bucket] = gpu_hours;
    }
  }
  std::vector sentences{fmt::format("It has used {} GPU-hours, {}.",
                                    number_at(ledger, "/gpu_hours/allocated"), cost)};
  if (const std::optional goodput = figure(ledger, "/goodput")) {
    sentences.push_back(
        fmt::format("Goodput is {}.", percent(goodput)) +
        (unproductive.empty() ? "" : " The other GPU-hours: " + ranked_counts(unproductive) + '.'));
  }
  if (const auto preemptions = std::ranges::count_if(job.at("attempts"), [](const Json& attempt) {
        return attempt.at("state") == "preempted";
      })) {
    sentences.push_back(fmt::format("It was preempted {}.", count_of(preemptions, "time")));
  }
  return sentences;
}

std::vector<std::string> activity_sentences(const Json& job) {
  const auto sentence = [](const std::string& opening, const std::string& phrase) {
    return phrase.empty() ? "" : opening + phrase + '.';
  };
  const std::optional<double> mfu = figure(job, "/mfu");
  return {
      sentence("Its GPUs were ", activity_phrase(job)),
      sentence(fmt::format("It has never used {} of them: ", number_at(job, "/unused_gpu_count")),
               gpus_phrase(job.at("unused_gpus"))),
      sentence("They drew ", energy_phrase(job)), sentence("MFU is ", mfu ? percent(mfu) : "")};
}

std::string interruptions_table(const Json& job) {
  const Json& all = job.at("interruptions");
  const std::size_t shown = std::min(all.size(), kInterruptionsShown);
  const Json latest(all.end() - static_cast<std::ptrdiff_t>(shown), all.end());
  const std::string title = count_of(std::ssize(all), "interruption") +
                            (shown < all.size() ? fmt::format(", the last {}", shown) : "");
  const Table table("llllr", {"time", "cause", "node", "detail", "GPU-hours"});
  return titled_table(title, table, latest, [&](const Json& each) {
    // Without steps, what an attempt lost can only be estimated.
    const Json& attempt = job.at("attempts").at(each.at("attempt").get<std::size_t>());
    const bool has_steps = !attempt.at("goodput").is_null();
    const std::optional lost = figure(each, "/cost_gpu_hours/total");
    const double estimated = figure(each, "/cost_gpu_hours/estimated").value_or(0);
    const Json& fault = each.at("fault");
    const Json& failure = each.at("failure");
    const bool has_xid = !fault.is_null() && !fault.at("xid").is_null();
    Json node = each.at("kind") == "end" ? attempt.at("node") : Json();
    for (const Json* evidence : {&failure, &fault}) {
      node = evidence->is_null() || evidence->at("node").is_null() ? node : evidence->at("node");
    }
    return std::vector{minute_of(each.at("time")), text(each.at("cause")), text(node),
                       has_xid ? "Xid " + number_at(fault, "/xid")
                               : text(failure.is_null() ? failure : failure.at("reason")),
                       estimated > 0 ? "~" + number(estimated + lost.value_or(0))
                                     : number(has_steps || lost > 0. ? lost : std::nullopt)};
  });
}

std::string draw_screens(const Json& answer) {
  std::vector<std::string> sections{dateline_of(answer)};
  for (const Json& job : answer.at("jobs")) {
    std::string screen = printable(fmt::format("Job {} in {}: {}", text(job.at("job")),
                                               text(job.at("cluster")), status_of(job))) +
                         '\n';
    std::vector<std::string> labels;
    for (const char* name : {"user", "team", "workload", "hardware"}) {
      if (job.at("descriptors").contains(name)) {
        labels.push_back(fmt::format("{} {}", name, descriptor(job, name)));
      }
    }
    if (job.at("descriptors").contains("gpus")) {
      labels.push_back("GPUs " + gpus_of(job));
    }
    for (const auto& sentences :
         {std::vector{absl::StrJoin(labels, ", ")}, state_sentences(job, answer.at("as_of")),
          usage_sentences(job, answer.at("currency")), activity_sentences(job)}) {
      for (const std::string& sentence : sentences) {
        screen += sentence.empty() ? "" : "  " + printable(sentence) + '\n';
      }
    }
    sections.push_back(screen);
    sections.push_back(interruptions_table(job));
  }
  return join_sections(sections, "");
}

}  // namespace

std::string jobs_table(std::string_view answer_json) {
  return read_document(answer_json, draw_jobs);
}

std::string job_screens(std::string_view answer_json) {
  return read_document(answer_json, draw_screens);
}

}  // namespace fleetpulse::answers
