#include "answers/share/descriptions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/statistics.h"
#include "models/share/ledger.h"

namespace fleetpulse::answers {
namespace {

/// Exact statistics of millions of waits. A histogram tells which few of them must be sorted.
class WaitStatistics {
 public:
  explicit WaitStatistics(const std::vector<double>& waits_s) : waits_s_(waits_s) {
    double sum_ms = 0;  // Whole numbers, whose sum does not depend on their order.
    for (const double wait_s : waits_s) {
      ++counts_[bin_of(wait_s)];
      sum_ms += std::rint(wait_s * kMsInSecond);
    }
    mean_s_ = share::ratio(sum_ms / kMsInSecond, static_cast<double>(waits_s.size()));
  }

  std::optional<double> mean_s() const { return mean_s_; }

  /// As `percentile`.
  std::optional<double> percentile_s(double share) const {
    if (waits_s_.empty()) {
      return std::nullopt;
    }
    double rank = std::max(std::ceil(share * static_cast<double>(waits_s_.size()) - 1e-9), 1.);
    std::size_t bin = 0;
    for (; rank > static_cast<double>(counts_[bin]); ++bin) {
      rank -= static_cast<double>(counts_[bin]);
    }
    std::vector<double> in_bin;
    std::ranges::copy_if(waits_s_, std::back_inserter(in_bin),
                         [&](double wait_s) { return bin_of(wait_s) == bin; });
    return percentile(std::move(in_bin), (rank - 0.5) / static_cast<double>(counts_[bin]));
  }

 private:
  static constexpr double kMsInSecond = 1000;
  static constexpr std::size_t kBins = 1024;

  /// 32 bins for each doubling: a positive double's bits rise with its value.
  static std::size_t bin_of(double wait_s) {
    constexpr int kBitsDropped = 47;
    const auto bits = std::bit_cast<std::uint64_t>(std::max(wait_s, 1.));
    return std::min((bits - std::bit_cast<std::uint64_t>(1.)) >> kBitsDropped, kBins - 1);
  }

  const std::vector<double>& waits_s_;
  std::array<std::size_t, kBins> counts_{};
  std::optional<double> mean_s_;
};

}  // namespace

void describe_waits(json::Object& out, const std::vector<double>& waits_s) {
  const WaitStatistics statistics{waits_s};
  out.name("Waits");
  out.field("jobs", waits_s.size());
  out.field("mean_s", statistics.mean_s());
  out.field("p50_s", statistics.percentile_s(0.5));
  out.field("p90_s", statistics.percentile_s(0.9));
  out.field("max_s", statistics.percentile_s(1));
}

}  // namespace fleetpulse::answers
