#include "state/history/sampled_hours.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "state/history/facts.h"

namespace fleetpulse::state {

SampledHour SampledHour::named(Name subject) {
  const std::size_t space = subject.rfind(' ');
  const Name digits = subject.substr(space + 1);
  std::int32_t hours = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), hours);
  return {std::string{subject.substr(0, space)}, Time{hours * kHour}};
}

std::string SampledHour::name() const {
  return fmt::format("{} {}", node, hour.time_since_epoch() / kHour);
}

std::optional<std::string> sampled_hour_after(const View& view, Name cluster, Name last) {
  const SampledHour after = SampledHour::named(last);
  std::optional<std::string> next;
  kGpuSamples.scan_keys(
      view,
      {kGpuSamples.key(cluster, after.node, after.hour + kHour), kGpuSamples.under(cluster).to},
      [&](Name node, Time hour) {
        next = SampledHour{std::string{node}, hour}.name();
        return false;
      });
  return next;
}

std::set<std::string> outermost_sampled_hours(const View& view, Name cluster) {
  std::set<std::string> subjects;
  for (const std::string& node : sampled_nodes(view, cluster)) {
    std::map<std::string, std::string> last_by_sender;
    for (const Time hour : sampled_hours(view, cluster, node)) {
      const std::string subject = SampledHour{node, hour}.name();
      std::vector<std::string> senders;
      kReports.scan_keys(view, report_rows(cluster, FactKind::kSampledHour, subject),
                         [&](std::int64_t, Name, Time, Name each) { senders.emplace_back(each); });
      if (senders.empty()) {
        senders.emplace_back(kLive);
      }
      for (const std::string& sender : senders) {
        if (last_by_sender.insert_or_assign(sender, subject).second) {
          subjects.insert(subject);
        }
      }
    }
    for (const auto& [sender, last] : last_by_sender) {
      subjects.insert(last);
    }
  }
  return subjects;
}

std::vector<Event> unpack_samples(const activity::NodeHour& packed, Name cluster, Name subject) {
  const auto [node, hour] = SampledHour::named(subject);
  std::vector<GpuSample> samples = packed.samples(node, hour);
  std::vector<Event> events;
  events.reserve(samples.size());
  for (GpuSample& sample : samples) {
    events.push_back({std::string{cluster}, std::move(sample)});
  }
  return events;
}

void merge_sample_reports(std::vector<std::string>& reports) {
  activity::NodeHour merged;
  for (const std::string& report : reports) {
    merged.add(decode<activity::NodeHour>(report));
  }
  merged.tidy_labels();
  reports = {encode(merged)};
}

std::int64_t count_samples(const std::vector<std::string>& reports) {
  std::int64_t samples = 0;
  for (const std::string& report : reports) {
    const auto packed = decode<activity::NodeHour>(report);
    for (const auto& [gpu, series] : packed.gpus) {
      samples += std::ssize(*std::ranges::max_element(series.values, {}, &activity::Series::size));
    }
  }
  return samples;
}

}  // namespace fleetpulse::state
