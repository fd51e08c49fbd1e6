#include "state/tables/gpu_samples.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "state/tables/codec.h"
#include "state/tables/packed_numbers.h"

namespace fleetpulse::state {
namespace {

using activity::Point;
using activity::Reading;

/// The seconds of the series before, which the next one usually shares, and room for its values.
struct Columns {
  std::vector<std::int64_t> seconds;
  std::vector<std::int64_t> values;
};

/// How a series begins. Any greater head is this one plus the count of its own times.
enum SeriesHead : std::uint8_t { kNoPoints, kSameTimes };

void write_points(const activity::Series& series, Columns& columns, BitWriter& bits) {
  if (series.empty()) {
    bits.write_number(kNoPoints);
    return;
  }
  if (std::ranges::equal(series, columns.seconds, {}, &Point::second)) {
    bits.write_number(kSameTimes);
  } else {
    columns.seconds.resize(series.size());
    std::ranges::transform(series, columns.seconds.begin(), &Point::second);
    bits.write_number(kSameTimes + std::ssize(series));
    bits.write_series(columns.seconds);
  }
  columns.values.resize(series.size());
  std::ranges::transform(series, columns.values.begin(), &Point::value);
  bits.write_series(columns.values);
}

activity::Series read_points(Columns& columns, BitReader& bits) {
  const std::size_t head =
      bits.read_count(std::size_t{kSameTimes} + kHour / std::chrono::seconds{1});
  if (head == kNoPoints) {
    return {};
  }
  if (head != kSameTimes) {
    columns.seconds.resize(head - kSameTimes);
    bits.read_series(columns.seconds);
  }
  columns.values.resize(columns.seconds.size());
  bits.read_series(columns.values);
  activity::Series series;
  series.reserve(columns.values.size() + 1);  // Most are read to have a point added.
  for (std::size_t index = 0; index < columns.values.size(); ++index) {
    series.push_back({static_cast<int>(columns.seconds[index]), columns.values[index]});
  }
  return series;
}

}  // namespace

template <>
std::string encode(const activity::NodeHour& value) {
  std::vector<std::string> gpus;
  BitWriter bits;
  Columns columns;
  for (const auto& [gpu, all] : value.gpus) {
    gpus.push_back(gpu);
    for (const activity::Series& series : all.values) {
      write_points(series, columns, bits);
    }
  }
  std::string bytes;
  Writer writer{bytes};
  writer.write(value.hardware);
  writer.write(value.labels);
  writer.write(gpus);
  writer.write(std::move(bits).finish());
  return bytes;
}

template <>
activity::NodeHour decode(std::string_view bytes) {
  activity::NodeHour hour;
  Parser parser{bytes};
  parser.read(hour.hardware);
  parser.read(hour.labels);
  const auto gpus = parser.read<std::vector<std::string>>();
  const auto packed = parser.read<std::string>();
  BitReader bits{packed};
  Columns columns;
  const auto is_unlisted = [&](Point label) {
    return label.value < 0 || label.value >= std::ssize(hour.labels);
  };
  for (const std::string& gpu : gpus) {
    activity::GpuSeries& series = hour.gpus[gpu];
    for (const Reading reading : all_values<Reading>()) {
      series[reading] = read_points(columns, bits);
      if (is_label(reading) && std::ranges::any_of(series[reading], is_unlisted)) {
        throw StoreError("the store holds samples whose label is missing");
      }
    }
  }
  return hour;
}

ActivityHour ActivityHour::of(const activity::Minutes& minutes) {
  const auto has_any = [](const activity::Sums& minute) { return !minute.empty(); };
  const auto* const first = std::ranges::find_if(minutes, has_any);
  const std::span used{
      first,
      std::max(first, std::ranges::find_if(minutes.rbegin(), minutes.rend(), has_any).base())};
  BitWriter bits;
  bits.write_number(first - minutes.begin());
  bits.write_number(std::ssize(used));
  std::vector<std::int64_t> column(used.size());
  for (const activity::Sum sum : all_values<activity::Sum>()) {
    std::ranges::transform(used, column.begin(), [&](const auto& minute) { return minute[sum]; });
    bits.write_series(column);
  }
  return {activity::summarize(minutes), std::move(bits).finish()};
}

activity::Minutes ActivityHour::minutes() const {
  activity::Minutes all{};
  if (packed_minutes.empty()) {
    return all;
  }
  BitReader bits{packed_minutes};
  const std::size_t first = bits.read_count(all.size());
  std::vector<std::int64_t> column(bits.read_count(all.size() - first));
  for (const activity::Sum sum : all_values<activity::Sum>()) {
    bits.read_series(column);
    for (std::size_t index = 0; index < column.size(); ++index) {
      all[first + index][sum] = column[index];
    }
  }
  return all;
}

std::vector<std::string> sampled_nodes(const View& view, Name cluster) {
  std::vector<std::string> nodes;
  KeyRange rest = kGpuSamples.under(cluster);
  for (bool is_found = true; std::exchange(is_found, false);) {
    kGpuSamples.scan_keys(view, rest, [&](Name node, Time) {
      nodes.emplace_back(node);
      is_found = true;
      return false;
    });
    if (is_found) {
      rest.from = kGpuSamples.under(cluster, Name{nodes.back()}).to;
    }
  }
  return nodes;
}

std::vector<Time> sampled_hours(const View& view, Name cluster, Name node, TimeRange range) {
  std::vector<Time> hours;
  kGpuSamples.scan_keys(view,
                        {kGpuSamples.key(cluster, node, floor_to(range.from, kHour)),
                         kGpuSamples.key(cluster, node, range.to)},
                        [&](Name, Time hour) { hours.push_back(hour); });
  return hours;
}

std::vector<GpuSample> gpu_samples_of(const View& view, Name cluster, Name node, TimeRange range) {
  std::vector<GpuSample> samples;
  for (const Time hour : sampled_hours(view, cluster, node, range)) {
    for (GpuSample& sample :
         kGpuSamples.get_or_default(view, cluster, node, hour).samples(std::string{node}, hour)) {
      if (range.contains(sample.time)) {
        samples.push_back(std::move(sample));
      }
    }
  }
  return samples;
}

std::vector<activity::Hour> load_activity(const View& view, Name cluster, Name job,
                                          Time attempt_start, Time until) {
  std::vector<activity::Hour> hours;
  kJobActivity.scan(view,
                    {kJobActivity.under(cluster, job, attempt_start).from,
                     kJobActivity.key(cluster, job, attempt_start, until)},
                    [&](Name, Time, Time start, ActivityHour&& row) {
                      activity::Hour& hour = hours.emplace_back(activity::Hour{start, row.summary});
                      hour.minutes = [row = std::move(row)] { return row.minutes(); };
                    });
  return hours;
}

}  // namespace fleetpulse::state
