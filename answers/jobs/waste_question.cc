// The jobs behind a report's wasted GPU-hours. Unlike incidents, these include the work that
// timeouts, preemption and other planned stops lost.

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

#include "answers/goodput/ledgers.h"
#include "answers/jobs/questions.h"
#include "answers/json_values.h"
#include "answers/paging.h"
#include "answers/parameters.h"
#include "models/goodput/job_mix.h"

namespace fleetpulse::answers {
namespace {

constexpr std::array kWastedBuckets{goodput::Bucket::kLost, goodput::Bucket::kStalled,
                                    goodput::Bucket::kDegraded, goodput::Bucket::kRecovery};

constexpr http::Choice<EndState> kEndedAs{"state", "STATE", "Only attempts that ended so"};
constexpr http::Text kWasteTeam{"team", "PATH", "Only this team, without those below it"};
constexpr http::Text kWasteUser{"user", "NAME", "Only this user's"};
constexpr http::Text kWasteHardware{"hardware", "NAME", "Only on this hardware"};
constexpr http::Text kWasteClass{"class", "NAME", "Only this class"};

struct WastedTime {
  std::int64_t attempts = 0;
  EnumMap<goodput::Bucket, goodput::GpuTime> buckets;
  goodput::GpuTime total = 0;

  void add_attempt(const goodput::Totals& totals) {
    ++attempts;
    for (const goodput::Bucket bucket : kWastedBuckets) {
      buckets[bucket] += totals.buckets[bucket];
      total += totals.buckets[bucket];
    }
  }
};

struct WastefulJob {
  std::string cluster;
  std::string job;
  goodput::Labels labels;  ///< Of its latest attempt that wasted any.
  std::set<std::string> states;
  WastedTime wasted;
};

struct WasteOfState {
  std::string state;
  WastedTime wasted;
};

struct WasteAnswer {
  Dateline when;
  WastedTime wasted;
  std::vector<WasteOfState> by_state;
  std::size_t job_count = 0;
  std::vector<WastefulJob> jobs;
};

/// Labels are compared whole, so that the answer adds up to a report's group.
bool has_labels(const goodput::Labels& labels, const goodput::Labels& wanted) {
  using goodput::Labels;
  return std::ranges::all_of(
      std::array{&Labels::hardware, &Labels::job_class, &Labels::team, &Labels::user},
      [&](auto label) { return (wanted.*label).empty() || wanted.*label == labels.*label; });
}

WasteAnswer answer_waste(const Asking& asking) {
  const http::Parameters& given = asking.parameters;
  const HardwareCatalog& catalog = asking.snapshot.site->hardware;
  const Selection selection = selection_of(asking);
  const std::size_t offset = list_offset(given);
  const std::optional<EndState> wanted_state = kEndedAs(given);
  const goodput::Labels wanted{catalog.canonical(kWasteHardware(given).value_or("")),
                               kWasteClass(given).value_or(""), kWasteTeam(given).value_or(""),
                               kWasteUser(given).value_or("")};

  WasteAnswer answer{dateline(asking, selection.range)};
  std::map<std::string, WastedTime> by_state;
  for (const std::string& cluster : clusters_of(asking.snapshot, selection)) {
    const auto add = [&](std::string_view job, const goodput::Account& account, Time,
                         const goodput::Totals& totals) {
      if (std::ranges::none_of(kWastedBuckets,
                               [&](goodput::Bucket each) { return totals.buckets[each] > 0; })) {
        return;
      }
      goodput::Labels labels = account.labels();
      labels.hardware = catalog.canonical(labels.hardware);
      const std::string state = goodput::state_of(account);
      if (!has_labels(labels, wanted) || (wanted_state && state != name_of(*wanted_state))) {
        return;
      }
      // A job's attempts are visited together.
      if (answer.jobs.empty() || answer.jobs.back().job != job ||
          answer.jobs.back().cluster != cluster) {
        answer.jobs.push_back({cluster, std::string{job}});
      }
      WastefulJob& row = answer.jobs.back();
      row.labels = std::move(labels);
      row.states.insert(state);
      for (WastedTime* sum : {&row.wasted, &by_state[state], &answer.wasted}) {
        sum->add_attempt(totals);
      }
    };
    JobFinder{asking.snapshot, cluster}.visit_attempts(parts_of(selection.range, {}),
                                                       goodput::Ledger::kAllTime, add);
  }
  for (const auto& [state, wasted] : by_state) {
    answer.by_state.push_back({state, wasted});
  }
  const auto wasted_by = [](const auto& row) { return row.wasted.total; };
  std::ranges::stable_sort(answer.by_state, std::greater{}, wasted_by);
  answer.job_count = answer.jobs.size();
  keep_greatest(answer.jobs, offset + selection.limit, wasted_by);
  drop_first(answer.jobs, offset);
  return answer;
}

void describe_wasted_time(json::Object& out, const WastedTime& wasted) {
  out.field("attempts", wasted.attempts, "Those that wasted any GPU time");
  out.field("wasted_gpu_hours", goodput::to_gpu_hours(wasted.total));
  out.object("gpu_hours", [&](json::Object& parts) {
    for (const goodput::Bucket bucket : kWastedBuckets) {
      parts.field(name_of(bucket), goodput::to_gpu_hours(wasted.buckets[bucket]));
    }
  });
}

void describe_wasteful_job(json::Object& out, const WastefulJob& job) {
  out.name("WastefulJob");
  out.field("cluster", job.cluster);
  out.field("job", job.job);
  out.field("team", json::or_null(job.labels.team));
  out.field("user", json::or_null(job.labels.user));
  out.field("states", std::vector<std::string>(job.states.begin(), job.states.end()),
            "How those attempts ended, or `running`");
  describe_wasted_time(out, job.wasted);
}

void describe_waste_answer(json::Object& out, const WasteAnswer& answer) {
  describe_dateline(out, answer.when);
  describe_wasted_time(out, answer.wasted);
  out.field("by_state", answer.by_state, [](json::Object& row, const WasteOfState& each) {
    row.field("state", each.state, "How the attempts ended, or `running`");
    describe_wasted_time(row, each.wasted);
  });
  out.field("job_count", answer.job_count, "Before `limit` and `offset`");
  out.field("jobs", answer.jobs, describe_wasteful_job, "Most wasted first");
}

}  // namespace

Question waste_question() {
  return {.name = "list_waste",
          .path = "/v1/waste",
          .summary = "Rank jobs by the GPU time that they wasted",
          .parameters = {kOnlyCluster, kFrom, kTo, kEndedAs, kWasteTeam, kWasteUser, kWasteHardware,
                         kWasteClass, kLimit, kListOffset},
          .answer = {answer_waste, describe_waste_answer}};
}

}  // namespace fleetpulse::answers
