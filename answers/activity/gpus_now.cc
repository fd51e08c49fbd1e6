#include "answers/activity/gpus_now.h"

#include <algorithm>
#include <map>

#include "answers/activity/usage.h"
#include "models/activity/join.h"
#include "state/tables/gpu_samples.h"

namespace fleetpulse::answers {
namespace {

constexpr Duration kRecently = 10 * kMinute;
constexpr Duration kSlot = std::chrono::seconds{activity::kSlotSeconds};

/// Visits what each of the node's GPUs did in `range`, in time order.
void visit_pieces(const state::View& view, state::Name cluster, state::Name node, TimeRange range,
                  const std::function<void(const activity::Piece&)>& visit) {
  for (const Time hour : state::sampled_hours(view, cluster, node, range)) {
    const auto slot_of = [&](Time time) {
      return static_cast<int>((std::clamp(time, hour, hour + kHour) - hour) / kSlot);
    };
    const activity::SlotRange slots{slot_of(range.from), slot_of(ceil_to(range.to, kSlot))};
    const std::optional before = slots.from < activity::kReachSlots
                                     ? state::kGpuSamples.get(view, cluster, node, hour - kHour)
                                     : std::nullopt;
    const activity::NodeHour samples = state::kGpuSamples.get_or_default(view, cluster, node, hour);
    activity::join({before ? &*before : nullptr, &samples},
                   state::kGpuHolds.get_or_default(view, cluster, node, hour), slots, visit);
  }
}

}  // namespace

std::optional<activity::Diagnosis> diagnose(const state::Snapshot& snapshot,
                                            std::string_view cluster, std::string_view job,
                                            const goodput::Attempt& attempt, Time time) {
  if (!has_samples(snapshot, cluster)) {
    return std::nullopt;
  }
  return activity::diagnose(attempt,
                            state::load_activity(snapshot.store, cluster, job, attempt.start, time),
                            time, *snapshot.site);
}

std::optional<activity::GpuName> suspect_gpu(const state::Snapshot& snapshot,
                                             std::string_view cluster, std::string_view job,
                                             const goodput::Attempt& attempt, Time since) {
  const TimeRange hang{std::max(since + kMinute, snapshot.now - kRecently), snapshot.now};
  std::vector<activity::HungGpu> gpus;
  const auto add_node = [&](state::Name, Time, state::Name node, const state::GpuUses& uses) {
    std::map<std::string, activity::Sums> lately;
    visit_pieces(snapshot.store, cluster, node, hang,
                 [&](const activity::Piece& piece) { lately[piece.gpu].add(piece.sums); });
    for (const auto& [gpu, use] : uses) {
      if (!use.is_unused()) {
        gpus.push_back({{std::string{node}, gpu}, lately[gpu]});
      }
    }
  };
  state::kJobGpus.scan(snapshot.store, state::kJobGpus.under(cluster, job, attempt.start),
                       add_node);
  return activity::odd_one_out(gpus);
}

void GpusNow::add_cluster(const state::Snapshot& snapshot, const std::string& cluster) {
  struct Latest {
    bool is_busy = false;
    std::optional<activity::Spare> spare;
  };
  for (const std::string& node : state::sampled_nodes(snapshot.store, cluster)) {
    std::map<std::string, Latest> latest;
    visit_pieces(
        snapshot.store, cluster, node, {snapshot.now - kRecently, snapshot.now + Duration{1}},
        [&](const activity::Piece& piece) {
          if (piece.sums[activity::Sum::kSampledS] > 0) {
            latest[piece.gpu] = {piece.sums.busy_s() > 0, piece.seat.hold != nullptr
                                                              ? std::nullopt
                                                              : std::optional{piece.seat.spare}};
          }
        });
    UnheldNode free{cluster, node};
    for (const auto& [gpu, state] : latest) {
      if (!state.spare) {
        ++(state.is_busy ? busy : idle);
      } else if (state.spare == activity::Spare::kUnattributed) {
        ++unattributed;
      } else {
        ++unheld;
        free.gpus.push_back(gpu);
        free.busy += state.is_busy ? 1 : 0;
      }
    }
    if (!free.gpus.empty()) {
      unheld_nodes.push_back(std::move(free));
    }
  }
}

}  // namespace fleetpulse::answers
