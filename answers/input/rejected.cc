#include "answers/input/rejected.h"

#include <algorithm>

#include "state/tables/schema.h"

namespace fleetpulse::answers {

RejectedPage list_rejected(const state::Snapshot& snapshot, std::size_t limit,
                           std::optional<std::int64_t> before) {
  using Id = state::Descending<std::int64_t>;
  RejectedPage page;
  state::kRejected.scan(snapshot.store, state::kRejected.under(state::kNoCluster),
                        [&](Id newest, const auto&) {
                          page.total = newest.value;
                          return false;
                        });
  const Id first{std::max<std::int64_t>(before.value_or(page.total + 1), 1) - 1};
  state::kRejected.scan(snapshot.store, state::kRejected.starting_at(first, state::kNoCluster),
                        [&](Id id, state::RejectedInput&& input) {
                          if (page.rejections.size() == limit) {
                            return false;
                          }
                          page.rejections.push_back({id.value, std::move(input)});
                          return true;
                        });
  return page;
}

}  // namespace fleetpulse::answers
