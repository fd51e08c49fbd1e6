#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "models/reliability/cause.h"

namespace fleetpulse::reliability {

/// A sign that something broke: a job's interruption, or a node's failure. A name that is not known
/// is empty.
struct Symptom {
  Time time;  ///< Of the fault to blame, where there is one.
  Cause cause = Cause::kUnknown;
  std::string_view job;
  std::string_view node;
  std::string_view rack;
};

/// The widest thing that an incident's symptoms share.
enum class Scope : std::uint8_t { kJob, kNode, kRack, kBurst };

struct SymptomGroup {
  Scope scope = Scope::kJob;
  std::vector<std::size_t> members;  ///< Positions among the symptoms, ascending.
};

/// How close together the symptoms of a crash loop are.
inline constexpr Duration kCrashLoopGap = 10 * kMinute;

/// Whether the only incident that `symptom` could share with others is its own job's crash loop.
bool concerns_only_its_job(const Symptom& symptom);

/// The nodes that failed so close in time to another node that their racks matter to
/// `group_symptoms`.
std::set<std::string_view> nodes_failing_together(std::span<const Symptom> symptoms);

/// Gathers one cluster's symptoms into incidents, in order of their first members. It joins:
///
/// - those of one node within 10 minutes of each other, and those of one job and cause that have
///   no node (a crash loop);
/// - those of one rack within 2 minutes;
/// - a burst: three or more nodes, each within a minute of the last, with one cause that shared
///   equipment can have (network, power, thermal, storage, or an unexplained node failure).
std::vector<SymptomGroup> group_symptoms(std::span<const Symptom> symptoms);

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::Scope> =
    names("job", "node", "rack", "burst");
