#include "models/reliability/incidents.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

namespace fleetpulse::reliability {
namespace {

constexpr Duration kRackGap = 2 * kMinute;

/// What symptoms must share to be joined. Absent for a symptom that the rule does not apply to.
using Key = std::optional<std::pair<std::string_view, Cause>>;

/// Joins a run of symptoms with one key, each within `gap` of the last, if they concern at least
/// `least_subjects` different nodes or jobs.
struct Rule {
  Duration gap;
  std::size_t least_subjects;
  Key (*key_of)(const Symptom&);
};

Key named(std::string_view name, Cause cause = Cause::kUnknown) {
  return name.empty() ? Key{} : Key{{name, cause}};
}

bool can_be_shared(Cause cause) {
  return cause == Cause::kNetwork || cause == Cause::kPower || cause == Cause::kThermal ||
         cause == Cause::kStorage || cause == Cause::kNode;
}

// A burst takes three, since in a large fleet two nodes often fail in one minute by chance.
constexpr auto kRules = std::to_array<Rule>({
    {kCrashLoopGap, 1,
     [](const Symptom& each) { return each.node.empty() ? named(each.job, each.cause) : Key{}; }},
    {10 * kMinute, 1, [](const Symptom& each) { return named(each.node); }},
    {kRackGap, 2, [](const Symptom& each) { return named(each.rack); }},
    {kMinute, 3,
     [](const Symptom& each) { return can_be_shared(each.cause) ? Key{{"", each.cause}} : Key{}; }},
});

/// Disjoint sets, each named by its lowest member.
class Sets {
 public:
  explicit Sets(std::size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), std::size_t{0});
  }

  std::size_t find(std::size_t member) {
    while (parents_[member] != member) {
      member = parents_[member] = parents_[parents_[member]];
    }
    return member;
  }

  void join(std::size_t one, std::size_t other) {
    const std::size_t first = find(one);
    const std::size_t second = find(other);
    parents_[std::max(first, second)] = std::min(first, second);
  }

 private:
  std::vector<std::size_t> parents_;
};

struct Entry {
  Key key;
  Time time;
  std::size_t position;

  auto operator<=>(const Entry&) const = default;
};

bool has_enough_subjects(std::span<const Entry> run, std::span<const Symptom> symptoms,
                         std::size_t least) {
  std::set<std::string_view> subjects;
  return std::ranges::any_of(run, [&](const Entry& entry) {
    const Symptom& symptom = symptoms[entry.position];
    subjects.insert(symptom.node.empty() ? symptom.job : symptom.node);
    return subjects.size() >= least;
  });
}

/// Calls `join(first, member)` with the positions of the members of each run that `rule` joins.
template <class Join>
void visit_joins(const Rule& rule, std::span<const Symptom> symptoms, Join join) {
  std::vector<Entry> entries;
  for (std::size_t position = 0; position < symptoms.size(); ++position) {
    if (const Key key = rule.key_of(symptoms[position])) {
      entries.push_back({key, symptoms[position].time, position});
    }
  }
  std::ranges::sort(entries);
  for (auto first = entries.begin(); first != entries.end();) {
    auto end = std::adjacent_find(first, entries.end(), [&](const Entry& one, const Entry& next) {
      return next.key != one.key || next.time - one.time > rule.gap;
    });
    end += end == entries.end() ? 0 : 1;
    if (end - first > 1 && has_enough_subjects({first, end}, symptoms, rule.least_subjects)) {
      for (auto entry = first; entry != end; ++entry) {
        join(first->position, entry->position);
      }
    }
    first = end;
  }
}

Scope scope_of(std::span<const std::size_t> members, std::span<const Symptom> symptoms) {
  const auto all_share = [&](std::string_view Symptom::* name) {
    const std::string_view first = symptoms[members.front()].*name;
    return !first.empty() && std::ranges::all_of(members, [&](std::size_t member) {
      return symptoms[member].*name == first;
    });
  };
  if (all_share(&Symptom::node)) {
    return Scope::kNode;
  }
  if (all_share(&Symptom::rack)) {
    return Scope::kRack;
  }
  return all_share(&Symptom::job) ? Scope::kJob : Scope::kBurst;
}

}  // namespace

bool concerns_only_its_job(const Symptom& symptom) {
  return symptom.node.empty() && !can_be_shared(symptom.cause);
}

std::set<std::string_view> nodes_failing_together(std::span<const Symptom> symptoms) {
  std::set<std::string_view> nodes;
  constexpr Rule kAnyTwoNodes{
      kRackGap, 2, [](const Symptom& each) { return named(each.node.empty() ? "" : "any"); }};
  visit_joins(kAnyTwoNodes, symptoms,
              [&](std::size_t, std::size_t member) { nodes.insert(symptoms[member].node); });
  return nodes;
}

std::vector<SymptomGroup> group_symptoms(std::span<const Symptom> symptoms) {
  Sets sets{symptoms.size()};
  for (const Rule& rule : kRules) {
    visit_joins(rule, symptoms,
                [&](std::size_t first, std::size_t member) { sets.join(first, member); });
  }
  std::vector<SymptomGroup> groups;
  std::vector<std::size_t> group_led_by(symptoms.size());
  for (std::size_t position = 0; position < symptoms.size(); ++position) {
    const std::size_t leader = sets.find(position);
    if (leader == position) {
      group_led_by[leader] = groups.size();
      groups.emplace_back();
    }
    groups[group_led_by[leader]].members.push_back(position);
  }
  for (SymptomGroup& group : groups) {
    group.scope = scope_of(group.members, symptoms);
  }
  return groups;
}

}  // namespace fleetpulse::reliability
