#include "models/power/parent_inference.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include "models/hardware.h"
#include "models/power/thinning.h"

namespace fleetpulse::power {
namespace {

using Series = std::vector<double>;
using Indices = std::vector<std::size_t>;

/// Bounds on a parent's mean load over its children's: meters err by a percent or two, and cables
/// lose some.
constexpr double kLeastRatio = 0.98;
constexpr double kGreatestRatio = 1.05;
/// The greatest RMS difference between a parent and its children's sum, as a share of its load.
constexpr double kMaxResidualShare = 0.03;
constexpr double kMeterNoise = 0.005;
/// A residual below this share of the parent's own variation is only rounding.
constexpr double kExactShare = 1e-3;
/// The probability, roughly, with which unrelated loads may pass for a sum.
constexpr double kFalsePositiveRate = 1e-6;
constexpr std::size_t kMostChildrenAtOnce = 64;
/// A meter with fewer samples than this, and than half of another's, is not compared.
constexpr std::size_t kEnoughSamples = 30;

double mean_of(const Series& series) {
  return std::reduce(series.begin(), series.end()) / static_cast<double>(series.size());
}

/// Scales `shape` to the mean of `target`, and gives the RMS of their `kept` smallest differences.
double rms_residual(const Series& target, const Series& shape, std::size_t kept) {
  const double scale = mean_of(target) / mean_of(shape);
  Series squares(target.size());
  std::ranges::transform(target, shape, squares.begin(), [&](double one, double other) {
    return (one - scale * other) * (one - scale * other);
  });
  std::ranges::sort(squares);
  squares.resize(kept);
  return std::sqrt(mean_of(squares));
}

/// A meter's level by its name: 1 for a total, -1 for equipment that a switchboard feeds, else 0.
int level_of(std::string_view board) {
  constexpr std::array<std::pair<std::string_view, int>, 4> kWords{
      {{"pdu", -1}, {"rpp", -1}, {"busway", -1}, {"total", 1}}};
  const std::string name = fold_case(board);
  const auto* const found = std::ranges::find_if(
      kWords, [&](const auto& word) { return name.find(word.first) != std::string::npos; });
  return found == kWords.end() ? 0 : found->second;
}

/// Whether `name` is `prefix`, a separator and more: `msb-1/a` extends `msb-1`, and `msb-10` does
/// not.
bool extends(std::string_view name, std::string_view prefix) {
  return name.size() > prefix.size() && name.starts_with(prefix) &&
         std::isalnum(static_cast<unsigned char>(name[prefix.size()])) == 0;
}

struct Column {
  std::string board;
  Series watts;
  double mean = 0;
  int level = 0;
};

/// The meters' loads in the periods in which all have one, in order of mean load. `sample` reduces
/// a period's readings to one load.
template <class Sample>
std::vector<Column> align_loads(std::span<const Meter> meters, Duration period, Sample sample) {
  constexpr Duration kHold = 15 * kMinute;
  std::set<Time> starts;
  for (const Meter& meter : meters) {
    for_each_period(meter.readings, period, [&](Time start, Readings) { starts.insert(start); });
  }
  if (starts.size() > kEnoughSamples) {
    starts.erase(std::prev(starts.end()));  // Some meters' latest readings may be on their way.
  }
  std::vector<Column> columns;
  std::vector<bool> is_complete(starts.size(), true);
  for (const Meter& meter : meters) {
    std::vector<std::pair<Time, double>> samples;
    for_each_period(meter.readings, period,
                    [&](Time start, Readings some) { samples.emplace_back(start, sample(some)); });
    Series watts;
    auto next = samples.begin();
    for (const Time start : starts) {
      next =
          std::find_if(next, samples.end(), [&](const auto& each) { return each.first > start; });
      const bool is_held = next != samples.begin() && start - std::prev(next)->first <= kHold;
      watts.push_back(is_held ? std::prev(next)->second : -1);
    }
    const auto known = static_cast<std::size_t>(
        std::ranges::count_if(watts, [](double each) { return each >= 0; }));
    if (known > 0 && (known >= kEnoughSamples || 2 * known >= starts.size())) {
      for (std::size_t row = 0; row < watts.size(); ++row) {
        is_complete[row] = is_complete[row] && watts[row] >= 0;
      }
      columns.push_back({meter.board, std::move(watts), 0, level_of(meter.board)});
    }
  }
  for (Column& column : columns) {
    std::size_t row = 0;
    Series complete;
    std::ranges::copy_if(column.watts, std::back_inserter(complete),
                         [&](double) -> bool { return is_complete[row++]; });
    column.watts = std::move(complete);
    column.mean = column.watts.empty() ? 0 : mean_of(column.watts);
  }
  std::erase_if(columns, [](const Column& column) { return column.mean == 0; });
  std::ranges::stable_sort(columns, {}, &Column::mean);
  return columns;
}

class ParentSearch {
 public:
  ParentSearch(std::vector<Column> columns, Hierarchy& hierarchy)
      : columns_{std::move(columns)}, hierarchy_{hierarchy} {
    products_.assign(columns_.size(), Series(columns_.size()));
    for (std::size_t one = 0; one < columns_.size(); ++one) {
      const Series& watts = columns_[one].watts;
      for (std::size_t other = 0; other <= one; ++other) {
        products_[one][other] = products_[other][one] =
            std::transform_reduce(watts.begin(), watts.end(), columns_[other].watts.begin(), 0.0);
      }
    }
  }

  /// Tries parents from the least load up, so that a board has its PDUs before the main above it is
  /// tried.
  void run() {
    for (std::size_t parent = 2; parent < columns_.size(); ++parent) {
      for (const std::size_t child : children_of(parent)) {
        hierarchy_.add(columns_[child].board, {columns_[parent].board, true});
      }
    }
  }

 private:
  Indices children_of(std::size_t parent) const {
    const Column& above = columns_[parent];
    Indices named_after;
    Indices named_lower;
    Indices all;
    for (std::size_t index = 0; index < parent; ++index) {
      const Hierarchy::Link* const link = hierarchy_.find(columns_[index].board);
      if (link != nullptr && link->parent != above.board) {
        continue;
      }
      all.push_back(index);
      if (extends(columns_[index].board, above.board)) {
        named_after.push_back(index);
      }
      if (columns_[index].level < above.level) {
        named_lower.push_back(index);
      }
    }
    for (const Indices* const pool : {&named_after, &named_lower, &all}) {
      if (Indices children = likely_children(parent, *pool);
          children.size() > 1 && is_sum(parent, children, pool != &all)) {
        return children;
      }
    }
    return {};
  }

  /// Takes the meters that a fit gives a weight of about 1 or more, and then fits what they leave.
  /// One fit is not enough, since it cannot tell apart children that are flat or in proportion.
  Indices likely_children(std::size_t parent, Indices pool) const {
    Indices children;
    double rest_watts = columns_[parent].mean;
    const double error_watts = (1 - kLeastRatio) * rest_watts;
    for (std::size_t before = SIZE_MAX; before != children.size() && rest_watts > error_watts;) {
      before = children.size();
      std::erase_if(
          pool, [&](std::size_t index) { return columns_[index].mean > rest_watts + error_watts; });
      for (const auto& [index, weight] : fit(parent, children, pool)) {
        if (weight >= 0.5) {
          children.push_back(index);
          rest_watts -= columns_[index].mean;
          std::erase(pool, index);
        }
      }
    }
    return children;
  }

  /// Least squares by forward selection: the few of `pool`, with their weights, that best give the
  /// parent's load less that of `taken`. It builds the Cholesky factor of their inner products.
  std::vector<std::pair<std::size_t, double>> fit(std::size_t parent, const Indices& taken,
                                                  const Indices& pool) const {
    const auto with_target = [&](std::size_t index) {
      return std::accumulate(
          taken.begin(), taken.end(), products_[parent][index],
          [&](double sum, std::size_t each) { return sum - products_[each][index]; });
    };
    double unexplained = with_target(parent);
    for (const std::size_t each : taken) {
      unexplained -= with_target(each);
    }
    // Each meter's residual after those chosen so far: its product with the target, and with
    // itself.
    Series along;
    Series own;
    for (const std::size_t index : pool) {
      along.push_back(with_target(index));
      own.push_back(products_[index][index]);
    }
    // The best of many meters explains about this share of pure noise.
    const double least_share =
        std::min(0.1, 2 * std::log(static_cast<double>(pool.size()) + 1) /
                          static_cast<double>(columns_[parent].watts.size()));
    constexpr double kRounding = 1e-12;
    const auto gain = [&](std::size_t at) {
      return own[at] > kRounding * products_[pool[at]][pool[at]] ? along[at] * along[at] / own[at]
                                                                 : 0;
    };
    Indices places(pool.size());
    std::iota(places.begin(), places.end(), 0);
    Indices chosen;
    std::vector<Series> factor;
    Series weights;
    while (chosen.size() < std::min(pool.size(), kMostChildrenAtOnce)) {
      const std::size_t best = std::ranges::max(places, {}, gain);
      if (gain(best) <=
          std::max(least_share * unexplained, kRounding * products_[parent][parent])) {
        break;
      }
      unexplained -= gain(best);
      const double length = std::sqrt(own[best]);
      weights.push_back(along[best] / length);
      Series column(pool.size());
      for (const std::size_t at : places) {
        column[at] = std::accumulate(factor.begin(), factor.end(), products_[pool[at]][pool[best]],
                                     [&](double sum, const Series& each) {
                                       return sum - each[at] * each[best];
                                     }) /
                     length;
        along[at] -= column[at] * weights.back();
        own[at] -= column[at] * column[at];
      }
      factor.push_back(std::move(column));
      chosen.push_back(best);
    }
    std::vector<std::pair<std::size_t, double>> found;
    for (std::size_t step = chosen.size(); step-- > 0;) {
      for (std::size_t later = step + 1; later < chosen.size(); ++later) {
        weights[step] -= factor[step][chosen[later]] * weights[later];
      }
      weights[step] /= factor[step][chosen[step]];
      found.emplace_back(pool[chosen[step]], weights[step]);
    }
    return found;
  }

  bool is_sum(std::size_t parent, const Indices& children, bool names_agree) const {
    const Series& watts = columns_[parent].watts;
    const std::size_t samples = watts.size();
    Series sum(samples);
    std::array halves{sum, sum};
    for (std::size_t index = 0; index < children.size(); ++index) {
      for (Series* const total : {&sum, &halves[index % 2]}) {
        std::ranges::transform(*total, columns_[children[index]].watts, total->begin(),
                               std::plus{});
      }
    }
    const double ratio = columns_[parent].mean / mean_of(sum);
    if (ratio < kLeastRatio || ratio > kGreatestRatio) {
      return false;
    }
    // Each further distinct load that the sum explains makes a chance fit less likely.
    const auto changes = static_cast<double>(std::set(watts.begin(), watts.end()).size() - 1);
    const double significant_share =
        changes < 2 ? 0 : std::min(1.0 / 3, std::pow(kFalsePositiveRate, 1 / changes));
    const auto fits = [&](std::size_t kept) {
      const double residual = rms_residual(watts, sum, kept);
      const double variation = rms_residual(watts, Series(samples, 1), kept);
      // The best of the simpler explanations: a flat load, or one that follows only some children.
      double simpler_residual = std::min(
          {variation, rms_residual(watts, halves[0], kept), rms_residual(watts, halves[1], kept)});
      for (const std::size_t child : children) {
        simpler_residual =
            std::min(simpler_residual, rms_residual(watts, columns_[child].watts, kept));
      }
      const double mean = columns_[parent].mean;
      const bool varies = changes >= 2 && variation > kExactShare * mean;
      return residual <= kMaxResidualShare * mean &&
             ((names_agree && residual <= simpler_residual + kMeterNoise * mean) ||
              (varies && (residual < kExactShare * variation ||
                          residual < significant_share * simpler_residual)));
    };
    // Meters that are read seconds apart disagree when the load steps, hence the second try.
    return fits(samples) || (samples >= kEnoughSamples && fits(samples - samples / 10));
  }

  std::vector<Column> columns_;  ///< By mean load.
  std::vector<Series> products_;
  Hierarchy& hierarchy_;
};

}  // namespace

void infer_parents(std::span<const Meter> meters, Duration period, Hierarchy& hierarchy) {
  // Last readings add up where meters are read together, and peaks where their loads move together.
  const auto last = [](Readings some) { return some.back().watts; };
  const auto peak = [](Readings some) {
    return std::ranges::max(some, {}, &PowerReading::watts).watts;
  };
  ParentSearch{align_loads(meters, period, last), hierarchy}.run();
  if (period == kMinute) {
    ParentSearch{align_loads(meters, period, peak), hierarchy}.run();
  }
}

}  // namespace fleetpulse::power
