#include "connectors/formats/scheduler/listing.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "connectors/formats/output.h"
#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

/// A list in which nothing has happened for this long is an old export.
constexpr Duration kLongestQuiet = 30 * kDay;
/// Slurm stops a job within minutes of its time limit.
constexpr Duration kLongestOverrun = kHour;
/// Well within the megabyte that Kafka takes by default.
constexpr std::size_t kBytesPerEvent = std::size_t{256} * 1024;
constexpr std::size_t kBytesAroundEntry = 48;
/// For an empty list, whose filter is unknown. It ends no job, but shows that the feed is alive.
constexpr std::string_view kCoversNone = "job=";

bool is_name(const std::string& text) {
  return text.size() <= kMaxNameBytes && text.find('\0') == std::string::npos;
}

}  // namespace

PollClock::PollClock(const Output& output)
    : seen_{output.time_seen()}, is_file_{output.options().is_saved} {}

void PollClock::note_deadline(Time time) {
  overdue_less_timely_ += seen_ - time > kLongestOverrun ? 1 : -1;
}

bool PollClock::is_live() const {
  return !is_file_ && overdue_less_timely_ <= 0 && seen_ - newest_.value_or(seen_) <= kLongestQuiet;
}

std::optional<Time> PollClock::time() const {
  const std::optional<Time> earliest = std::max(present_, newest_);
  return (is_live() && !present_) || earliest > seen_ ? seen_ : earliest;
}

std::string Listing::term(std::string_view key, std::string_view value) {
  std::string text =
      to_valid_utf8(absl::StrCat(std::string{key}, "=", std::string{value}), kMaxNameBytes);
  std::ranges::replace_if(text, [](char byte) { return byte == ',' || byte == '\0'; }, '|');
  return text;
}

void Listing::add_row(const Place& place, std::vector<std::string> terms) {
  jobs_.try_emplace(place);
  std::ranges::sort(terms);
  if (common_terms_) {
    std::erase_if(*common_terms_, [&](const std::string& each) {
      return !std::ranges::binary_search(terms, each);
    });
  } else {
    common_terms_ = std::move(terms);
  }
}

void Listing::add_job(const Place& place, ListedJob job) {
  // A job with a bad name is left out in silence, since its own event was rejected already.
  if (!job.job.empty() && is_name(job.job) && is_name(job.pod)) {
    job.reason = to_valid_utf8(job.reason.substr(0, job.reason.find('\0')), kMaxNameBytes);
    jobs_[place].push_back(std::move(job));
  }
}

std::string Listing::filter_of(const Place& place) const {
  std::vector<std::string> terms = common_terms_.value_or(std::vector<std::string>{});
  if (!place.partition.empty()) {
    terms.push_back(term("partition", place.partition));
  }
  const std::string filter = absl::StrJoin(terms, ",");
  if (!common_terms_ || filter.size() > kMaxTextBytes / 2) {
    return std::string{kCoversNone};
  }
  return filter.empty() ? std::string{kCoversAll} : filter;
}

void Listing::send(Extent extent, std::optional<Time> time, Output& output) const {
  if (!time || *time < kEarliestTime) {
    return;
  }
  const std::string whole{extent == Extent::kAll    ? kCoversAll
                          : extent == Extent::kPage ? kCoversPage
                                                    : ""};
  std::map<std::pair<std::string, std::string>, std::vector<const ListedJob*>> lists;
  for (const auto& [place, jobs] : jobs_) {
    auto& list = lists[{place.cluster, extent == Extent::kFiltered ? filter_of(place) : whole}];
    for (const ListedJob& job : jobs) {
      list.push_back(&job);
    }
  }
  if (lists.empty()) {
    lists.try_emplace({"", extent == Extent::kFiltered ? filter_of({}) : whole});
  }
  for (const auto& [scope, jobs] : lists) {
    if (!jobs.empty() || extent >= Extent::kFiltered) {
      send_in_parts(scope.first, *time, scope.second, jobs, output);
    }
  }
}

/// Each part is complete for the jobs whose ids hash to it, so none has to wait for the others.
void Listing::send_in_parts(const std::string& cluster, Time time, const std::string& covers,
                            const std::vector<const ListedJob*>& jobs, Output& output) const {
  std::size_t bytes = 0;
  for (const ListedJob* job : jobs) {
    bytes += job->job.size() + job->pod.size() + job->reason.size() + kBytesAroundEntry;
  }
  std::vector<std::vector<const ListedJob*>> parts(std::bit_ceil(1 + bytes / kBytesPerEvent));
  for (const ListedJob* job : jobs) {
    parts[hash_of_job(job->job) % parts.size()].push_back(job);
  }
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const bool is_divided = parts.size() > 1 && !covers.empty() && covers != kCoversPage;
    Draft draft{"jobs.listed", time};
    draft.text(Field::kCluster, cluster)
        .text(Field::kScheduler, scheduler_)
        .text(Field::kCovers,
              is_divided ? absl::StrCat(covers, ",part=", index, "/", parts.size()) : covers);
    output.emit(draft.jobs(parts[index]));
  }
}

}  // namespace fleetpulse::formats
