#include "models/activity/samples.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.h"
#include "models/activity/join.h"

namespace fleetpulse::activity {
namespace {

struct Measure {
  Reading reading;
  std::optional<double> GpuSample::* member;
  double units;  ///< Stored units in `per` of the sample's own.
  double per;
};

constexpr auto kMeasures = std::to_array<Measure>({
    {Reading::kUtil, &GpuSample::util, 100, 1},
    {Reading::kSmActive, &GpuSample::sm_active, 100, 1},
    {Reading::kTensorActive, &GpuSample::tensor_active, 100, 1},
    {Reading::kMemory, &GpuSample::memory_bytes, 1, kMebibyte},
    {Reading::kWatts, &GpuSample::watts, 1, 1},
    {Reading::kEnergy, &GpuSample::energy_joules, 1, kJoulesPerEnergyUnit},
});

std::int64_t in_units(double value, const Measure& measure) {
  const double units = value * measure.units / measure.per;
  // Rounding must not make an idle GPU busy.
  const bool is_idle = measure.reading <= Reading::kSmActive && value < kIdleBelowPercent / 100.;
  return is_idle ? std::min<std::int64_t>(std::llround(units), kIdleBelowPercent - 1)
                 : std::llround(units);
}

/// The label with the two greatest of the names in two that differ.
std::string shared_label(std::string_view one, std::string_view other) {
  std::set<std::string_view> all;
  for (std::string_view rest : {one, other}) {
    while (!rest.empty()) {
      all.insert(take_until(rest, '\0'));
    }
  }
  return std::string{*std::next(all.rbegin())} + '\0' + std::string{*all.rbegin()};
}

/// Adds the sample. One with a shared label becomes a sample for each name.
void add_unshared(GpuSample sample, std::vector<GpuSample>& samples) {
  if (is_shared(sample.job) || is_shared(sample.pod)) {
    GpuSample& first = samples.emplace_back(sample);
    for (const auto label : {&GpuSample::job, &GpuSample::pod}) {
      if (const std::size_t end = (sample.*label).find('\0'); end != std::string::npos) {
        (first.*label).resize(end);
        (sample.*label).erase(0, end + 1);
      }
    }
  }
  samples.push_back(std::move(sample));
}

/// The slot of the last point before `slot`, or the earliest from which one could hold until then.
int slot_before(const Series& series, int slot) {
  const auto at = std::ranges::lower_bound(series, slot, {}, &Point::slot);
  return std::max(at == series.begin() ? -kSlotsInHour : at[-1].slot(), slot - kLongestGapSlots);
}

}  // namespace

void SlotRange::include(SlotRange other) {
  if (!other.empty()) {
    from = std::min(from, other.from);
    to = std::max(to, other.to);
  }
}

GpuSeries* NodeHour::series_of(std::string_view gpu) {
  auto found = gpus.find(gpu);
  if (found != gpus.end()) {
    return &found->second;
  }
  if (gpus.size() == kMaxGpusOnNode) {
    if (gpus.rbegin()->first < gpu) {
      return nullptr;
    }
    gpus.erase(std::prev(gpus.end()));
  }
  return &gpus[std::string{gpu}];
}

std::int64_t NodeHour::label_for(std::string_view name) {
  const auto found = std::ranges::find(labels.rbegin(), labels.rend(), name);
  if (found != labels.rend()) {
    return labels.rend() - found - 1;
  }
  labels.emplace_back(name);
  return std::ssize(labels) - 1;
}

bool NodeHour::put(Series& series, Reading reading, Point point) {
  if (series.empty() || series.back().second < point.second) {
    series.push_back(point);
    return true;
  }
  const auto kept = std::ranges::lower_bound(series, point.second, {}, &Point::second);
  if (kept->second != point.second) {
    series.insert(kept, point);
    return true;
  }
  if (*kept == point) {
    return false;
  }
  point.value = is_label(reading)
                    ? label_for(shared_label(labels[static_cast<std::size_t>(kept->value)],
                                             labels[static_cast<std::size_t>(point.value)]))
                    : std::max(kept->value, point.value);
  return std::exchange(*kept, point) != point;
}

void NodeHour::add(const GpuSample& sample) {
  hardware = std::max(hardware, sample.hardware);
  GpuSeries* const series = series_of(sample.gpu);
  if (series == nullptr) {
    return;
  }
  const auto second =
      static_cast<int>((sample.time - floor_to(sample.time, kHour)) / std::chrono::seconds{1});
  for (const Measure& measure : kMeasures) {
    if (const std::optional<double>& value = sample.*measure.member) {
      put((*series)[measure.reading], measure.reading, {second, in_units(*value, measure)});
    }
  }
  if (!sample.job.empty()) {
    put((*series)[Reading::kJob], Reading::kJob, {second, label_for(sample.job)});
  }
  if (!sample.pod.empty()) {
    put((*series)[Reading::kPod], Reading::kPod, {second, label_for(sample.pod)});
  }
}

SlotRange NodeHour::add(const NodeHour& other) {
  SlotRange changed;
  if (hardware < other.hardware) {
    hardware = other.hardware;
    changed = kWholeHour;
  }
  std::vector<std::int64_t> own_labels;
  own_labels.reserve(other.labels.size());
  for (const std::string& label : other.labels) {
    own_labels.push_back(label_for(label));
  }
  for (const auto& [gpu, added] : other.gpus) {
    const bool is_new = !gpus.contains(gpu);
    GpuSeries* const series = series_of(gpu);
    if (series == nullptr) {
      continue;
    }
    // Who holds the whole node depends on how many GPUs it has.
    changed.include(is_new ? SlotRange{-kLongestGapSlots, kSlotsInHour} : SlotRange{});
    for (const Reading reading : all_values<Reading>()) {
      for (Point point : added[reading]) {
        if (is_label(reading)) {
          point.value = own_labels[static_cast<std::size_t>(point.value)];
        }
        if (put((*series)[reading], reading, point)) {
          changed.include({slot_before((*series)[reading], point.slot()), point.slot() + 1});
        }
      }
    }
  }
  return changed;
}

void NodeHour::erase(int from, int to) {
  for (auto& [gpu, all] : gpus) {
    for (Series& series : all.values) {
      std::erase_if(series, [&](Point point) { return from <= point.second && point.second < to; });
    }
  }
  std::erase_if(gpus, [](const auto& gpu) { return gpu.second == GpuSeries{}; });
}

void NodeHour::tidy_labels() {
  const auto for_each_label = [&](const auto& visit) {
    for (auto& [gpu, series] : gpus) {
      for (const Reading reading : {Reading::kJob, Reading::kPod}) {
        for (Point& point : series[reading]) {
          visit(point.value, static_cast<std::size_t>(point.value));
        }
      }
    }
  };
  std::vector<std::int64_t> positions(labels.size(), -1);
  std::map<std::string, std::size_t> used;
  for_each_label([&](std::int64_t, std::size_t old) {
    if (std::exchange(positions[old], 0) < 0) {
      used.emplace(labels[old], old);
    }
  });
  labels.clear();
  for (const auto& [label, old] : used) {
    positions[old] = std::ssize(labels);
    labels.push_back(label);
  }
  for_each_label([&](std::int64_t& value, std::size_t old) { value = positions[old]; });
}

std::vector<GpuSample> NodeHour::samples(const std::string& node, Time hour) const {
  std::vector<GpuSample> all;
  for (const auto& [gpu, series] : gpus) {
    std::map<int, GpuSample> by_second;
    for (const Measure& measure : kMeasures) {
      for (const Point point : series[measure.reading]) {
        by_second[point.second].*measure.member =
            static_cast<double>(point.value) * measure.per / measure.units;
      }
    }
    for (const auto& [reading, label] :
         {std::pair{Reading::kJob, &GpuSample::job}, std::pair{Reading::kPod, &GpuSample::pod}}) {
      // Thinning may have replaced the readings that came with the label by later ones.
      for (const Point point : series[reading]) {
        if (const auto sample = by_second.lower_bound(point.second); sample != by_second.end()) {
          sample->second.*label = labels[static_cast<std::size_t>(point.value)];
        }
      }
    }
    for (auto& [second, sample] : by_second) {
      sample.time = hour + std::chrono::seconds{second};
      sample.node = node;
      sample.gpu = gpu;
      sample.hardware = hardware;
      add_unshared(std::move(sample), all);
    }
  }
  std::ranges::stable_sort(all, {}, &GpuSample::time);
  return all;
}

}  // namespace fleetpulse::activity
