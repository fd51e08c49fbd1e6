#include "state/history/provenance.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "models/learning/key.h"
#include "state/history/sampled_hours.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

constexpr std::size_t kMaxUntrackedCells = 1'000'000;
constexpr std::ptrdiff_t kKeysPerIndexRow = 1000;

std::size_t hash_of(CellRef cell) {
  return absl::HashOf(cell.kind, cell.subject, cell.hour.time_since_epoch().count());
}

std::int64_t events_in(FactKind kind, const std::vector<std::string>& reports) {
  return kind == FactKind::kSampledHour ? count_samples(reports) : std::ssize(reports);
}

void index_reports(Store& store, Name cluster, Name import, const std::vector<std::string>& keys) {
  for (auto first = keys.begin(); first != keys.end();) {
    const auto last = first + std::min(kKeysPerIndexRow, keys.end() - first);
    const std::string row = encode(std::vector<std::string>{std::exchange(first, last), last});
    const auto hash = static_cast<std::int64_t>(learning::key_of(row) >> 1);
    store.put(kReportsOfImports.key(cluster, import, hash), row);
  }
}

/// Replaces each reading of `added` whose slot `kept` has with the point that is kept there.
void align_with(const activity::NodeHour& kept, activity::NodeHour& added) {
  for (auto& [gpu, all] : added.gpus) {
    const auto known = kept.gpus.find(gpu);
    for (const activity::Reading reading : all_values<activity::Reading>()) {
      if (known == kept.gpus.end() || is_label(reading)) {
        continue;
      }
      activity::Series& series = all[reading];
      for (activity::Point& point : series) {
        const auto same = std::ranges::equal_range(known->second[reading], point.slot(), {},
                                                   &activity::Point::slot);
        point = same.empty() ? point : same.front();
      }
      series.erase(std::ranges::unique(series).begin(), series.end());
    }
  }
}

}  // namespace

Provenance::Provenance(Store& store, std::string cluster, const NodeNames& names)
    : store_(store), cluster_(std::move(cluster)), facts_(store.view(), cluster_, names) {
  kContributions.scan(store.view(), kContributions.under(cluster_),
                      [&](Name sender, const Contribution& brought) {
                        if (sender == kLive) {
                          return;
                        }
                        note_import_at(brought.first, brought.last);
                        for (const FactKind kind : all_values<FactKind>()) {
                          is_imported_[kind] |= brought.reports[kind] > 0;
                        }
                      });
}

void Provenance::note_import_at(Time first, Time last) {
  has_imports_ = true;
  imported_hours_ = {std::min(imported_hours_.from, floor_to(first, kHour)),
                     std::max(imported_hours_.to, floor_to(last, kHour) + kHour)};
}

Contribution& Provenance::contribution(const std::string& sender) {
  const auto [entry, is_new] = contributions_.try_emplace(sender);
  if (is_new) {
    entry->second = kContributions.get_or_default(store_.view(), cluster_, sender);
  }
  return entry->second;
}

void Provenance::record(const Event& event, Name node, const ClusterInfo& info,
                        bool names_cluster) {
  const bool is_live = event.import_id.empty();
  if (is_live && !has_imports_) {
    has_unrecorded_ = true;
    return;
  }
  const Time time = time_of(event);
  const bool may_share_an_hour = !is_live || is_importing_ || imported_hours_.contains(time);
  if (is_live) {
    live_extent_.include(event);
    live_names_cluster_ |= names_cluster;
    has_unrecorded_ |= !may_share_an_hour;
    if (!may_share_an_hour && !has_timeless_part(event)) {
      return;
    }
  } else {
    if (!has_imports_) {
      Contribution& live = contribution(std::string{kLive});
      live.extent.include(info);
      live.names_cluster = info.last_time() != kDistantPast;
    }
    Contribution& brought = contribution(event.import_id);
    brought.extent.include(event);
    brought.names_cluster |= names_cluster;
    brought.first = std::min(brought.first, time);
    brought.last = std::max(brought.last, time);
    note_import_at(time, time);
    is_importing_ = true;
  }

  divide(
      event, node, [&](CellRef cell) { return !is_live || wants_live(cell); },
      [&](CellRef cell, const Event& part) {
        Pending& pending =
            is_live ? pending_[{cell.kind, std::string{cell.subject}, cell.hour}] : track(cell);
        if (const auto* const sample = std::get_if<GpuSample>(&part.body)) {
          pending.samples[event.import_id].add(*sample);
        } else {
          pending.reports[event.import_id].push_back(encode(part));
        }
      });
  if (const auto minute = may_share_an_hour ? goodput::FeedMinute::of(event) : std::nullopt) {
    minutes_[event.import_id][minute->time].merge(*minute);
  }
}

void Provenance::record_in(CellRef cell, const Event& event) {
  Pending& pending = event.import_id.empty()
                         ? pending_[{cell.kind, std::string{cell.subject}, cell.hour}]
                         : track(cell);
  pending.reports[event.import_id].push_back(encode(event));
}

bool Provenance::wants_live(CellRef cell) {
  const bool may_be_tracked =
      is_importing_ ||
      (is_imported_[cell.kind] && (cell.hour == kTimeless || imported_hours_.contains(cell.hour)) &&
       !untracked_.contains(hash_of(cell)));
  has_unrecorded_ |= !may_be_tracked;
  return may_be_tracked;
}

/// An event can close a job's listing, so the listings are tracked along with any of its hours.
bool Provenance::is_tracked(CellRef cell) const {
  const TimeRange hours =
      cell.hour == kTimeless ? TimeRange{} : TimeRange{cell.hour, cell.hour + kHour};
  return has_rows(store_.view(), report_rows(cluster_, cell.kind, cell.subject, hours));
}

Provenance::Pending& Provenance::track(CellRef cell) {
  Pending& pending = pending_[{cell.kind, std::string{cell.subject}, cell.hour}];
  if (std::exchange(pending.is_tracked, true)) {
    return pending;
  }
  is_imported_[cell.kind] = true;
  untracked_.erase(hash_of(cell));
  if (cell.kind == FactKind::kJob && cell.hour != kTimeless) {
    track({cell.kind, cell.subject});
  }
  if (cell.kind == FactKind::kSampledHour) {
    if (!pending.is_emptied && !is_tracked(cell)) {
      const std::string key =
          kGpuSamples.key(cluster_, SampledHour::named(cell.subject).node, cell.hour);
      if (std::optional packed = store_.view().get(key)) {
        pending.reports[std::string{kLive}].push_back(*std::move(packed));
      }
    }
    return pending;
  }
  const std::vector<Event> stored =
      facts_.stored(cell.kind, cell.subject, {cell.hour, cell.hour + kHour});
  if (!stored.empty() && !is_tracked(cell)) {
    for (const Event& event : stored) {
      pending.reports[std::string{kLive}].push_back(encode(event));
    }
  }
  return pending;
}

void Provenance::flush() {
  has_unrecorded_ = is_importing_ = false;
  if (!has_imports_) {
    return;
  }
  for (const auto& [sender, minutes] : std::exchange(minutes_, {})) {
    for (const auto& [time, minute] : minutes) {
      record_in({FactKind::kFeed, kWholeCluster, floor_to(time, kHour)},
                {.cluster = cluster_, .body = minute.to_signs(), .import_id = sender});
    }
  }
  if (untracked_.size() > kMaxUntrackedCells) {
    untracked_.clear();
  }
  std::map<std::string, std::vector<std::string>> new_keys;  // By sender.
  for (auto& [key, pending] : std::exchange(pending_, {})) {
    const CellRef cell{std::get<FactKind>(key), std::get<std::string>(key), std::get<Time>(key)};
    if (!pending.is_tracked && !is_tracked(cell)) {
      untracked_.insert(hash_of(cell));
      continue;
    }
    // Past retention the live report may be a thinned copy, whose means already count any repeat.
    std::vector<std::string> thinned;
    if (!pending.samples.empty() && cell.hour < kDetailFrom.get(store_.view(), cluster_)) {
      const auto copied = pending.reports.find(kLive);
      thinned = copied != pending.reports.end()
                    ? copied->second
                    : kReports.get_or_default(store_.view(), cluster_, key_part(cell.kind),
                                              cell.subject, cell.hour, kLive);
    }
    for (auto& [sender, samples] : pending.samples) {
      for (const std::string& report : thinned) {
        align_with(decode<activity::NodeHour>(report), samples);
      }
      samples.tidy_labels();
      pending.reports[sender].push_back(encode(samples));
    }
    for (auto& [sender, reports] : pending.reports) {
      write(cell, sender, std::move(reports), new_keys[sender]);
    }
  }
  for (const auto& [sender, keys] : new_keys) {
    index_reports(store_, cluster_, sender, keys);
  }
  if (live_extent_ != ClusterInfo{}) {
    Contribution& live = contribution(std::string{kLive});
    live.extent.include(std::exchange(live_extent_, {}));
    live.names_cluster |= std::exchange(live_names_cluster_, false);
  }
  for (const auto& [sender, brought] : std::exchange(contributions_, {})) {
    kContributions.put(store_, cluster_, sender, brought);
  }
}

void Provenance::write(CellRef cell, const std::string& sender, std::vector<std::string> reports,
                       std::vector<std::string>& new_keys) {
  std::string key = kReports.key(cluster_, key_part(cell.kind), cell.subject, cell.hour, sender);
  const std::vector known = kReports.get_or_default(store_.view(), cluster_, key_part(cell.kind),
                                                    cell.subject, cell.hour, sender);
  std::ranges::copy(known, std::back_inserter(reports));
  thin_reports(cell, reports);
  if (reports == known) {
    return;
  }
  store_.put(key, encode(reports));
  if (sender != kLive) {
    contribution(sender).reports[cell.kind] +=
        events_in(cell.kind, reports) - events_in(cell.kind, known);
    if (known.empty()) {
      new_keys.push_back(std::move(key));
    }
  }
}

void Provenance::forget(FactKind kind, Name subject, TimeRange hours) {
  if (!has_imports_) {
    return;
  }
  if (kind == FactKind::kSampledHour) {
    pending_[{kind, std::string{subject}, SampledHour::named(subject).hour}].is_emptied = true;
  }
  std::vector<std::string> keys;
  kReports.scan(
      store_.view(), report_rows(cluster_, kind, subject, hours),
      [&](std::int64_t, Name, Time hour, Name sender, const std::vector<std::string>& reports) {
        keys.push_back(kReports.key(cluster_, key_part(kind), subject, hour, sender));
        if (sender != kLive) {
          contribution(std::string{sender}).reports[kind] -= events_in(kind, reports);
        }
      });
  for (const std::string& key : keys) {
    store_.erase(key);
  }
}

}  // namespace fleetpulse::state
