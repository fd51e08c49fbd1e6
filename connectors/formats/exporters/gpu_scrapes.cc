#include "connectors/formats/exporters/gpu_scrapes.h"

#include <algorithm>
#include <array>

namespace fleetpulse::formats {
namespace {

/// In the order of `GpuQuantity`.
constexpr std::array kSampleFields{declared_field("util"), declared_field("sm_active"), declared_field("tensor_active"), declared_field("memory_bytes"), declared_field("watts"), declared_field("energy_joules")};

bool is_reading(const GpuMetric& metric, std::optional<double> value) {
  // A GPU that can be scraped draws power, so 0 W is a sensor that the model lacks.
  return value && *value <= metric.most &&
         (metric.quantity == GpuQuantity::kWatts ? *value > 0 : *value >= 0);
}

/// Divides where the scale is a fraction, so that 57% is exactly 0.57.
double in_event_unit(const GpuMetric& metric, double value) {
  return metric.scale < 1 ? value / (1 / metric.scale) : value * metric.scale;
}

}  // namespace

bool XidChanges::admit(const std::string& node, const std::string& gpu, Time time,
                       const std::vector<double>& codes) {
  Sent& last = last_[{node, gpu}];
  if (codes == last.codes && time < last.time + kHour) {
    return false;
  }
  last = {time, codes};
  return true;
}

bool GpuScrapes::add(const Metric& series, std::span<const Sample> samples, Output& output) {
  std::optional found = identify_gpu_series(series, source_of(output.options()));
  if (!found || (found->node.empty() && !found->metric.quantity)) {
    return false;
  }
  if (found->node.empty()) {
    output.reject_field("node",
                        "is missing: the series has no label Hostname, hostname, node or instance",
                        RejectReason::kMissingField);
    return true;
  }
  const GpuMetric& metric = found->metric;
  if (!metric.quantity && !metric.implies_no_xid) {
    return false;
  }
  Gpu& gpu = gpus_[{std::string{found->node}, std::string{found->index}, found->address}];
  if (gpu.hardware.empty()) {
    gpu.hardware = found->hardware;
  }
  if (gpu.users.empty() || gpu.users.back() != found->user) {
    gpu.users.push_back(std::move(found->user));
  }
  const auto user = static_cast<std::uint32_t>(gpu.users.size() - 1);
  for (const Sample& sample : samples) {
    if (!is_reading(metric, sample.value)) {
      output.skip(SkipReason::kNullReading);
    } else if (const std::optional time = output.settle_time(sample.time)) {
      if (metric.quantity) {
        gpu.points.push_back({*time, in_event_unit(metric, *sample.value), user, *metric.quantity});
      }
      if (metric.implies_no_xid) {
        gpu.points.push_back({*time, 0, user, GpuQuantity::kXid});
      }
      ++size_;
    } else {
      output.reject_field("time", "is missing", RejectReason::kMissingField);
    }
  }
  return true;
}

void GpuScrapes::send(Output& output, XidChanges* changes) {
  size_ = 0;
  for (auto& [name, gpu] : std::exchange(gpus_, {})) {
    std::ranges::sort(gpu.points, {}, &Point::time);
    for (std::span<const Point> rest = gpu.points; !rest.empty();) {
      const auto end = std::ranges::upper_bound(rest, rest.front().time, {}, &Point::time);
      send_sample(name, gpu, {rest.begin(), end}, output);
      send_xids(name, {rest.begin(), end}, output, changes);
      rest = {end, rest.end()};
    }
  }
}

void GpuScrapes::send_sample(const Name& name, const Gpu& gpu, std::span<const Point> scrape,
                             Output& output) {
  std::array<std::optional<double>, kSampleFields.size()> values;
  const GpuUser* user = nullptr;
  bool is_shared = false;
  for (const Point& point : scrape) {
    if (point.quantity != GpuQuantity::kXid) {
      std::optional<double>& value = values[static_cast<std::size_t>(point.quantity)];
      value = std::max(value.value_or(0), point.value);
      is_shared = is_shared || (user != nullptr && *user != gpu.users[point.user]);
      user = &gpu.users[point.user];
    }
  }
  if (user == nullptr) {
    return;
  }
  Draft sample{"gpu.sample", scrape.front().time};
  sample.text(Field::kNode, name.node).text(Field::kGpu, name.index.empty() ? name.address : name.index).text(declared_field("hardware"), gpu.hardware);
  // An exporter repeats a shared GPU's series for each of its users, and none of them did it all.
  if (!is_shared) {
    sample.text(Field::kJob, user->job).text(Field::kPod, user->pod);
  }
  for (std::size_t index = 0; index < values.size(); ++index) {
    sample.number(kSampleFields[index], values[index]);
  }
  output.emit(sample);
}

void GpuScrapes::send_xids(const Name& name, std::span<const Point> scrape, Output& output,
                           XidChanges* changes) {
  std::vector<double> codes;
  for (const Point& point : scrape) {
    if (point.quantity == GpuQuantity::kXid) {
      codes.push_back(point.value);
    }
  }
  std::ranges::sort(codes);
  codes.erase(std::ranges::unique(codes).begin(), codes.end());
  const Time time = scrape.front().time;
  if (codes.empty() ||
      (changes != nullptr && !changes->admit(name.node, name.address, time, codes))) {
    return;
  }
  for (const double code : codes) {
    output.emit(Draft{"gpu.last_xid", time}
                    .text(Field::kNode, name.node)
                    .text(Field::kGpu, name.address)
                    .number(Field::kXid, code));
  }
}

}  // namespace fleetpulse::formats
