#include "base/id.h"

#include <array>
#include <type_traits>

namespace fleetpulse {
namespace {

using RackId = Id<struct RackTag>;
using SlotId = Id<struct SlotTag>;

template <class One, class Other>
constexpr bool kCompares = requires(One one, Other other) { one == other; } ||
                           requires(One one, Other other) { one < other; };

static_assert(!std::is_convertible_v<std::size_t, RackId>);
static_assert(!std::is_constructible_v<RackId, SlotId> && !std::is_assignable_v<RackId&, SlotId>);
static_assert(kCompares<RackId, RackId> && !kCompares<RackId, SlotId>);
static_assert(RackId{} < RackId{1} && RackId{} == RackId{0});
static_assert(std::array{5, 7}[RackId{1}] == 7 && RackId{1} < std::size_t{2});

}  // namespace
}  // namespace fleetpulse
