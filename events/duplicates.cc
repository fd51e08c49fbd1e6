#include "events/duplicates.h"

#include <algorithm>
#include <compare>
#include <memory>

#include "events/error_details.h"

namespace fleetpulse {
namespace {

// Absent optionals, strings and lists all sort first, so the greater value is also the present one.
template <class Value>
void keep_greater(Value& into, const Value& other) {
  if (into < other) {
    into = other;
  }
}

void keep_greater(Features& into, const Features& other) {
  for (const auto& [name, value] : other) {
    keep_greater(into.try_emplace(name, value).first->second, value);
  }
}

void keep_greater(Descriptors& into, const Descriptors& other) {
  merge(into, other);
}

/// Descriptors are shared between events, so they are merged in a copy.
void keep_greater(std::shared_ptr<const Descriptors>& into,
                  const std::shared_ptr<const Descriptors>& other) {
  if (!into) {
    into = other;
  } else if (other) {
    auto merged = std::make_shared<Descriptors>(*into);
    merge(*merged, *other);
    into = std::move(merged);
  }
}

template <class Struct>
void merge_declared(Struct& into, const Struct& other) {
  events::for_each_declared<Struct>([&]<class Field>(Field) {
    [[maybe_unused]] auto& kept = into.*Field::kMember;
    [[maybe_unused]] const auto& offered = other.*Field::kMember;
    if constexpr (Field::kRules.merge == events::Merge::kGreater) {
      keep_greater(kept, offered);
    } else if constexpr (Field::kRules.merge == events::Merge::kLesser) {
      kept = std::min(kept, offered);
    } else if constexpr (Field::kRules.merge == events::Merge::kGreaterName) {
      if (offered && (!kept || name_of(*kept) < name_of(*offered))) {
        kept = offered;
      }
    }
  });
}

/// Keeps the report of the higher revision. Returns false if neither is higher.
template <class Struct>
bool keep_correction(Struct& into, const Struct& other) {
  const bool differs = into.revision != other.revision;
  if (into.revision < other.revision) {
    into = other;
  }
  return differs;
}

/// Slurm's REQUEUED without an exit code hides how the attempt ended, so any other report wins.
bool is_bare_requeue(const JobEvent& event) {
  return event.state == EndState::kCancelled && event.reason == "requeued";
}

void merge_outcome(JobEvent& into, const JobEvent& other) {
  into.state = std::min(into.state, other.state);
  // A reason stays with its error.
  const auto order = precedence(other.error, other.reason) <=> precedence(into.error, into.reason);
  if (std::is_lt(order) || (std::is_eq(order) && into.reason < other.reason)) {
    into.error = other.error;
    into.reason = other.reason;
  }
}

}  // namespace

void merge(Descriptors& into, const Descriptors& other) {
  merge_declared(into, other);
}

void merge(JobEvent& into, const JobEvent& other) {
  if (keep_correction(into, other)) {
    return;
  }
  if (is_bare_requeue(into)) {
    into.state = other.state;
    into.error = other.error;
    into.reason = other.reason;
  } else if (!is_bare_requeue(other)) {
    merge_outcome(into, other);
  }
  merge_declared(into, other);
}

void merge(NodeEvent& into, const NodeEvent& other) {
  if (!keep_correction(into, other)) {
    merge_declared(into, other);
  }
}

void merge(PowerReading& into, const PowerReading& other) {
  if (!keep_correction(into, other)) {
    merge_declared(into, other);
  }
}

void merge(GpuSample& into, const GpuSample& other) {
  merge_declared(into, other);
}

void merge(InferenceSample& into, const InferenceSample& other) {
  if (!keep_correction(into, other)) {
    merge_declared(into, other);
  }
}

}  // namespace fleetpulse
