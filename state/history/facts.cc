#include "state/history/facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "models/power/thinning.h"
#include "state/history/sampled_hours.h"
#include "state/tables/inference_samples.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using goodput::FeedMinute;

/// Sorts as the number does.
std::string bucket_name(std::int64_t bucket) {
  return fmt::format("{:05}", bucket);
}

std::int64_t bucket_named(Name name) {
  std::int64_t bucket = -1;
  std::from_chars(name.data(), name.data() + name.size(), bucket);
  return bucket;
}

bool is_divided_by_time(FactKind kind) {
  using enum FactKind;
  return kind == kJob || kind == kNode || kind == kBoard || kind == kFeed || kind == kSampledHour;
}

Time cell_hour(FactKind kind, const Event& part) {
  return is_divided_by_time(kind) && !std::holds_alternative<JobList>(part.body)
             ? floor_to(time_of(part), kHour)
             : kTimeless;
}

/// Has a call for each kind of body, so that a new kind fails to compile until it has a cell.
struct Divider {
  const Event& event;
  Name node;
  const std::function<bool(CellRef)>& wants;
  const std::function<void(CellRef, const Event&)>& keep;

  void whole(FactKind kind, Name subject) const {
    if (const CellRef cell{kind, subject, cell_hour(kind, event)}; wants(cell)) {
      keep(cell, event);
    }
  }

  void part(CellRef cell, const auto& make_body) const {
    if (wants(cell)) {
      keep(cell, {event.cluster, make_body(), event.says_default});
    }
  }

  void operator()(const JobMessage& message) const {
    if (message.event.step != goodput::kInferredStep) {
      whole(FactKind::kJob, message.job);
    }
  }
  void operator()(const NodeEvent& /*of_node*/) const { whole(FactKind::kNode, node); }
  void operator()(const ClosedStatementPart& closed) const {
    whole(FactKind::kClosing, closed.month);
  }
  void operator()(const InferenceSample& sample) const {
    whole(FactKind::kInference, bucket_name(bucket_of(sample)));
  }

  void operator()(const PowerMessage& message) const {
    const Time time = message.reading.time;
    part({FactKind::kBoard, message.board, floor_to(time, kHour)},
         [&] { return PowerMessage{message.board, message.reading}; });
    if (!message.parent.empty()) {
      part({FactKind::kParent, message.board},
           [&] { return PowerMessage{message.board, {time}, message.parent}; });
    }
  }

  void operator()(const JobList& list) const {
    const auto excerpt = [&](std::vector<ListedJob> jobs) {
      return JobList{list.time, list.scheduler, list.covers, std::move(jobs),
                     goodput::ListStamp::of(list).entries};
    };
    if (list.is_complete() && (!list.excerpt_of || list.jobs.empty())) {
      part({FactKind::kLists, kWholeCluster}, [&] { return excerpt({}); });
    }
    for (const ListedJob& entry : list.jobs) {
      part({FactKind::kJob, entry.job}, [&] { return excerpt({entry}); });
    }
  }

  void operator()(const GpuSample& sample) const {
    whole(FactKind::kSampledHour,
          SampledHour{std::string{node}, floor_to(sample.time, kHour)}.name());
  }

  void operator()(const FeedSigns& /*heard*/) const {}
  void operator()(const HistoryChange& /*change*/) const {}
};

/// Replaces the encoded events, whose bodies are of type `Body`, with what `thin` makes of those.
template <class Body>
void thin_bodies(std::vector<std::string>& reports, const auto& thin) {
  Event event;
  std::vector<Body> bodies;
  for (const std::string& report : reports) {
    event = decode<Event>(report);
    bodies.push_back(std::get<Body>(std::move(event.body)));
  }
  reports.clear();
  for (Body& body : thin(std::move(bodies))) {
    event.body = std::move(body);
    reports.push_back(encode(event));
  }
}

std::vector<JobList> thin_listings(const std::vector<JobList>& excerpts) {
  goodput::JobListings listings;
  for (const JobList& excerpt : excerpts) {
    listings.add(excerpt, excerpt.jobs.front());
  }
  return listings.excerpts(excerpts.front().jobs.front().job);
}

std::vector<JobList> thin_complete_lists(std::vector<JobList> lists) {
  std::ranges::sort(lists, std::greater{}, goodput::ListStamp::of);
  std::set<std::pair<std::string, std::string>> seen;
  std::vector<JobList> latest;
  for (JobList& list : lists) {
    if (seen.emplace(list.scheduler, list.covers).second) {
      latest.push_back(std::move(list));
    }
  }
  return latest;
}

std::vector<PowerMessage> thin_readings(const std::vector<PowerMessage>& messages) {
  std::vector<PowerReading> readings;
  std::ranges::transform(messages, std::back_inserter(readings), &PowerMessage::reading);
  std::vector<PowerMessage> kept;
  for (const PowerReading& reading : power::thin(std::move(readings))) {
    kept.push_back({messages.front().board, reading});
  }
  return kept;
}

std::vector<PowerMessage> thin_parents(const std::vector<PowerMessage>& messages) {
  return {std::ranges::max(messages, {}, [](const PowerMessage& message) {
    return std::tie(message.reading.time, message.parent);
  })};
}

std::vector<InferenceSample> thin_samples(std::vector<InferenceSample> samples) {
  std::vector<InferenceSample> kept;
  for (InferenceSample& sample : samples) {
    add_to_bucket(std::move(sample), kept);
  }
  return kept;
}

std::vector<FeedSigns> thin_signs(std::vector<FeedSigns> all) {
  std::map<Time, FeedMinute> minutes;
  for (FeedSigns& heard : all) {
    if (const std::optional minute = FeedMinute::of({.body = std::move(heard)})) {
      minutes[minute->time].merge(*minute);
    }
  }
  all.clear();
  for (const auto& [time, minute] : minutes) {
    all.push_back(minute.to_signs());
  }
  return all;
}

}  // namespace

bool has_timeless_part(const Event& event) {
  const auto* const power = std::get_if<PowerMessage>(&event.body);
  return power != nullptr ? !power->parent.empty()
                          : std::holds_alternative<JobList>(event.body) ||
                                std::holds_alternative<InferenceSample>(event.body) ||
                                std::holds_alternative<ClosedStatementPart>(event.body);
}

void divide(const Event& event, Name node, const std::function<bool(CellRef)>& wants,
            const std::function<void(CellRef, const Event&)>& keep) {
  std::visit(Divider{event, node, wants, keep}, event.body);
}

void thin_reports(CellRef cell, std::vector<std::string>& reports) {
  if (reports.size() < 2) {
    return;
  }
  switch (cell.kind) {
    case FactKind::kJob:
      if (cell.hour == kTimeless) {
        thin_bodies<JobList>(reports, thin_listings);
      }
      break;
    case FactKind::kNode:
    case FactKind::kClosing:
      break;
    case FactKind::kBoard:
      thin_bodies<PowerMessage>(reports, thin_readings);
      break;
    case FactKind::kParent:
      thin_bodies<PowerMessage>(reports, thin_parents);
      break;
    case FactKind::kInference:
      thin_bodies<InferenceSample>(reports, thin_samples);
      break;
    case FactKind::kLists:
      thin_bodies<JobList>(reports, thin_complete_lists);
      break;
    case FactKind::kFeed:
      thin_bodies<FeedSigns>(reports, thin_signs);
      break;
    case FactKind::kSampledHour:
      merge_sample_reports(reports);
      break;
  }
  std::ranges::sort(reports);
  reports.erase(std::ranges::unique(reports).begin(), reports.end());
}

std::optional<std::string> Facts::subject_after(FactKind kind, Name last) const {
  const auto next_in = [&](const auto& table) {
    std::optional<std::string> next;
    table.scan_keys(view_, {table.under(cluster_, last).to, table.under(cluster_).to},
                    [&](Name name, auto...) {
                      next = name;
                      return false;
                    });
    return next;
  };
  std::optional<std::string> next;
  switch (kind) {
    case FactKind::kJob:
      next = next_in(kJobHeads);
      if (std::optional listed = next_in(kJobListings); listed && (!next || listed < next)) {
        next = std::move(listed);
      }
      break;
    case FactKind::kNode:
      return next_in(kNodeEvents);
    case FactKind::kBoard:
      return next_in(kLastBoardHours);
    case FactKind::kParent:
      return next_in(kBoardParents);
    case FactKind::kClosing:
      return next_in(kClosedStatements);
    case FactKind::kSampledHour:
      return sampled_hour_after(view_, cluster_, last);
    case FactKind::kInference:
      kInferenceSamples.scan_keys(view_,
                                  kInferenceSamples.starting_at(bucket_named(last) + 1, cluster_),
                                  [&](std::int64_t bucket) {
                                    next = bucket_name(bucket);
                                    return false;
                                  });
      break;
    case FactKind::kLists:
    case FactKind::kFeed:
      if (last.empty()) {
        next = kWholeCluster;
      }
      break;
  }
  return next;
}

std::vector<Event> Facts::stored_of_job(Name job, TimeRange hours) const {
  std::vector<Event> events;
  if (hours.contains(kTimeless)) {
    for (JobList& excerpt :
         kJobListings.get_or_default(view_, cluster_, job).excerpts(std::string{job})) {
      events.push_back({std::string{cluster_}, std::move(excerpt)});
    }
  }
  // An import asks for single hours, mostly of new jobs, which a look-up rules out without a scan.
  if (hours.to > kTimedCells.from &&
      (hours.contains(kTimeless) || kJobHeads.contains(view_, cluster_, job))) {
    for (Event& event : names_.events_of_job(job, hours)) {
      if (std::get<JobMessage>(event.body).event.step != goodput::kInferredStep) {
        events.push_back(std::move(event));
      }
    }
  }
  return events;
}

std::vector<Event> Facts::stored(FactKind kind, Name subject, TimeRange hours) const {
  std::vector<Event> events;
  const auto add = [&](auto body) { events.push_back({std::string{cluster_}, std::move(body)}); };
  const std::string name{subject};
  switch (kind) {
    case FactKind::kJob:
      return stored_of_job(subject, hours);
    case FactKind::kNode:
      return names_.events_of_node(subject, hours);
    case FactKind::kSampledHour: {
      const auto [node, hour] = SampledHour::named(subject);
      return unpack_samples(kGpuSamples.get_or_default(view_, cluster_, node, hour), cluster_,
                            subject);
    }
    case FactKind::kBoard:
      kPowerReadings.scan(view_,
                          {kPowerReadings.key(cluster_, subject, hours.from),
                           kPowerReadings.key(cluster_, subject, hours.to)},
                          [&](Name, Time, const std::vector<PowerReading>& readings) {
                            for (const PowerReading& reading : readings) {
                              add(PowerMessage{name, reading});
                            }
                          });
      break;
    case FactKind::kParent:
      if (const std::optional stated = kBoardParents.get(view_, cluster_, subject)) {
        add(PowerMessage{name, {stated->first}, stated->second});
      }
      break;
    case FactKind::kInference:
      std::ranges::for_each(
          kInferenceSamples.get_or_default(view_, cluster_, bucket_named(subject)), add);
      break;
    case FactKind::kLists:
      kCompleteLists.scan(
          view_, kCompleteLists.under(cluster_),
          [&](Name scheduler, Name covers, goodput::ListStamp stamp) {
            add(JobList{
                stamp.time, std::string{scheduler}, std::string{covers}, {}, stamp.entries});
          });
      break;
    case FactKind::kClosing:
      kClosedStatements.scan(
          view_, kClosedStatements.under(cluster_, subject),
          [&](Name, Time time, Name id, std::int64_t parts, std::int64_t part, std::string text) {
            add(ClosedStatementPart{time, name, std::string{id}, part, parts, std::move(text)});
          });
      break;
    case FactKind::kFeed:
      kFeedMinutes.scan(view_,
                        {kFeedMinutes.key(cluster_, {hours.to - Duration{1}}),
                         kFeedMinutes.key(cluster_, {hours.from - Duration{1}})},
                        [&](auto, const std::vector<FeedMinute>& minutes) {
                          for (const FeedMinute& minute : minutes | std::views::reverse) {
                            add(minute.to_signs());
                          }
                        });
      std::ranges::reverse(events);
      break;
  }
  return events;
}

std::vector<Event> Facts::reported(FactKind kind, Name subject, TimeRange hours) const {
  std::vector<Event> events;
  std::set<Time> tracked;
  kReports.scan(
      view_, report_rows(cluster_, kind, subject, hours),
      [&](std::int64_t, Name, Time hour, Name sender, const std::vector<std::string>& reports) {
        tracked.insert(hour);
        for (const std::string& report : reports) {
          if (kind != FactKind::kSampledHour) {
            events.emplace_back(decode<Event>(report)).import_id = sender;
            continue;
          }
          for (Event& each :
               unpack_samples(decode<activity::NodeHour>(report), cluster_, subject)) {
            events.emplace_back(std::move(each)).import_id = sender;
          }
        }
      });
  if (kind == FactKind::kSampledHour && !tracked.empty()) {
    // The subject is just one cell. An import's sample that is added after a live one may force a
    // fold between the two, and in a thinned hour the later fold would take it for a repeat.
    std::ranges::stable_partition(events,
                                  [](const Event& each) { return !each.import_id.empty(); });
    return events;
  }
  for (Event& event : stored(kind, subject, hours)) {
    if (!tracked.contains(cell_hour(kind, event))) {
      events.push_back(std::move(event));
    }
  }
  if (!tracked.empty()) {
    std::ranges::stable_sort(events, {}, [](const Event& event) {
      return std::pair{!std::holds_alternative<JobList>(event.body), time_of(event)};
    });
  }
  return events;
}

KeyRange report_rows(Name cluster, FactKind kind, Name subject, TimeRange hours) {
  return {kReports.key(cluster, key_part(kind), subject, hours.from, kLive),
          kReports.key(cluster, key_part(kind), subject, hours.to, kLive)};
}

std::vector<std::string> clusters_in(const View& view) {
  std::vector<std::string> clusters;
  // A key is its cluster, a NUL byte and more. None begins with 0xff, which is not UTF-8.
  for (std::string from = "\1"; !from.empty();) {
    view.scan(std::exchange(from, {}), "\xff", [&](std::string_view key, std::string_view) {
      from = clusters.emplace_back(key.substr(0, key.find('\0'))) + '\1';
      return false;
    });
  }
  return clusters;
}

}  // namespace fleetpulse::state
