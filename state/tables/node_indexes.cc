#include "state/tables/node_indexes.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include "base/invariant.h"
#include "events/node_name.h"
#include "models/reliability/outages.h"
#include "state/tables/names.h"
#include "state/tables/node_uses.h"

namespace fleetpulse::state {
namespace {

using reliability::Fault;
using reliability::FaultId;
using reliability::NodeStatus;
using reliability::Repair;

constexpr auto kFaultedSpell = static_cast<std::int64_t>(Spell::kFaulted);

std::size_t hash_of_node(Name node) {
  return std::hash<Name>{}(short_node_name(node));
}

std::string key_of_spell(Name cluster, Name node, const FaultId& fault, TimeRange spell) {
  return kSpells.key(cluster, kFaultedSpell, {spell.to}, {spell.from}, node, fault.time, fault.gpu,
                     code_of(fault));
}

std::string key_by_last_report(Name cluster, Name node, const Fault& fault) {
  return kFaultsByLastReport.key(cluster, fault.last_report, node, fault.id.time, fault.id.gpu,
                                 code_of(fault.id));
}

/// The outage of a fault that needs a reset.
reliability::Outage outage_of(const Fault& fault, std::span<const Repair> repairs = {}) {
  return reliability::outages_of({&fault, 1}, repairs).front();
}

/// The keys and values that a run of one node's statuses gives, were it all of them.
EncodedRows rows_of_statuses(Name cluster, Name node, const std::map<Time, NodeStatus>& statuses) {
  EncodedRows rows;
  const NodeStatus* previous = nullptr;
  for (auto next = statuses.begin(); next != statuses.end();) {
    const NodeStatus& status = (next++)->second;
    if (previous == nullptr || next == statuses.end() || status.gpus != previous->gpus ||
        (status.state && !previous->state)) {
      rows.emplace_back(kNodeOutlines.key(cluster, node, status.from), encode(status));
    }
    if (status.state == NodeState::kDown || status.state == NodeState::kDrained) {
      const Spell kind = status.state == NodeState::kDown ? Spell::kDown : Spell::kDrained;
      const Time end = next == statuses.end() ? kDistantFuture : next->first;
      rows.emplace_back(kSpells.key(cluster, static_cast<std::int64_t>(kind), {end}, {status.from},
                                    node, {}, {}, {}),
                        "");
    }
    previous = &status;
  }
  return rows;
}

}  // namespace

void visit_spells(const View& view, Name cluster, Spell kind, Time since,
                  const std::function<bool(Name, TimeRange)>& visit, Time until) {
  kSpells.scan_keys(
      view, kSpells.starting_at(Descending<Time>{until}, cluster, static_cast<std::int64_t>(kind)),
      [&](std::int64_t, Descending<Time> to, Descending<Time> from, Name node, auto...) {
        return to.value >= since && visit(node, {from.value, to.value});
      });
}

TimeRange faulted_spell(const View& view, Name cluster, Name node, const Fault& fault) {
  const Time last_report = outage_of(fault).last_report;
  Time end = kDistantFuture;
  for (const std::string& name : names_in_attempts(view, cluster, node)) {
    end = std::min(end, first_start_on(view, cluster, name, last_report + Duration{1}));
  }
  std::vector<Repair> repairs;
  const std::string short_name{short_node_name(node)};
  kRepairs.scan(view, kRepairs.starting_at(last_report, cluster, Name{short_name}),
                [&](Name, Time time, Name, Name, Repair&& repair) {
                  return time < end && !repairs.emplace_back(std::move(repair)).covers(fault);
                });
  kRepairs.scan(view, under_every_name(kRepairs, short_name, cluster).back(),
                [&](Name name, Time, Name, Name, Repair&& repair) {
                  if (may_be_same_node(name, node)) {
                    repairs.push_back(std::move(repair));
                  }
                });
  std::ranges::sort(repairs);
  const reliability::Outage outage = outage_of(fault, repairs);
  return {outage.from, std::min(end, outage.repaired.value_or(end))};
}

std::string code_of(const FaultId& fault) {
  return fault.xid ? std::to_string(*fault.xid) : std::string{name_of(fault.category)};
}

void index_status_changes(Store& store, Name cluster, Name node,
                          const std::vector<NodeStatus>& removed,
                          const std::vector<NodeStatus>& added) {
  if (removed.empty() && added.empty()) {
    return;
  }
  const Time first = std::min(removed.empty() ? kDistantFuture : removed.front().from,
                              added.empty() ? kDistantFuture : added.front().from);
  const Time last = std::max(removed.empty() ? kDistantPast : removed.back().from,
                             added.empty() ? kDistantPast : added.back().from);
  // A status's rows depend on its neighbours. With two unchanged statuses on either side, the outer
  // ones give the same rows before and after the change, and so are not written.
  std::map<Time, NodeStatus> statuses;
  int earlier = 0;
  kNodeStatuses.scan(store.view(), kNodeStatuses.under(cluster, node),
                     [&](Name, Descending<Time> from, NodeStatus&& status) {
                       if (from.value > last && statuses.size() == 2) {
                         statuses.erase(std::prev(statuses.end()));
                       }
                       statuses.emplace_hint(statuses.begin(), from.value, std::move(status));
                       return from.value >= first || ++earlier < 2;
                     });
  EncodedRows after = rows_of_statuses(cluster, node, statuses);
  for (const NodeStatus& status : added) {
    statuses.erase(status.from);
  }
  for (const NodeStatus& status : removed) {
    statuses[status.from] = status;
  }
  replace_rows(store, rows_of_statuses(cluster, node, statuses), std::move(after));
}

FaultIndexer::FaultIndexer(Store& store, Name cluster) : store_(store), cluster_(cluster) {
  visit_spells(store.view(), cluster, Spell::kFaulted, kDistantPast,
               [&](Name node, TimeRange spell) {
                 spells_[hash_of_node(node)].push_back(spell);
                 return true;
               });
  for (auto& [node, spells] : spells_) {
    std::ranges::reverse(spells);
  }
}

void FaultIndexer::note(Name node, const FaultChanges& changes) {
  for (const Fault& fault : changes.removed) {
    store_.erase(key_by_last_report(cluster_, node, fault));
    if (!fault.needs_reset()) {
      continue;
    }
    const Time from = outage_of(fault).from;
    for (const TimeRange spell : spells_[hash_of_node(node)] | std::views::reverse) {
      if (spell.from == from && store_.view().get(key_of_spell(cluster_, node, fault.id, spell))) {
        remove(node, fault.id, spell);
        break;
      }
    }
  }
  if (const TimeRange repairs = changes.repairs_changed; !repairs.empty()) {
    doubt(node, repairs.from, repairs.to);
  }
  for (const Fault& fault : changes.added) {
    store_.put(key_by_last_report(cluster_, node, fault),
               encode(static_cast<std::uint64_t>(fault.id.category)));
    if (fault.needs_reset()) {
      add(node, fault.id, faulted_spell(store_.view(), cluster_, node, fault));
    }
  }
}

/// Covers every start on a node that the amendment may have changed.
void FaultIndexer::note(const goodput::Amendment& amendment) {
  if (spells_.empty()) {
    return;
  }
  const bool has_moved =
      !amendment.before || !amendment.after ||
      amendment.before->attempt.placements != amendment.after->attempt.placements;
  for (const goodput::Account* account : {amendment.before.get(), amendment.after.get()}) {
    if (account == nullptr) {
      continue;
    }
    const goodput::Attempt& attempt = account->attempt;
    for (std::size_t index = 0; has_moved && index < attempt.placements.size(); ++index) {
      const goodput::Placement& placement = attempt.placements[index];
      for (const std::string& node : placement.nodes) {
        doubt(node, placement.from, placement.from);
      }
    }
    for (const goodput::Stop& stop : attempt.stops) {
      doubt(stop.node, attempt.start, attempt.start);
    }
    if (attempt.end) {
      doubt(attempt.end->stop.node, attempt.start, attempt.start);
    }
  }
}

void FaultIndexer::flush() {
  for (const auto& [short_name, from, to] : std::exchange(doubted_, {})) {
    std::vector<std::pair<std::string, Fault>> faults;
    for (const KeyRange& rows : under_every_name(kSpells, short_name, cluster_, kFaultedSpell,
                                                 Descending<Time>{to}, Descending<Time>{from})) {
      kSpells.scan_keys(
          store_.view(), rows, [&](auto, auto, auto, Name node, Time time, Name gpu, Name code) {
            faults.emplace_back(
                node, kFaults.get(store_.view(), cluster_, node, time, gpu, code).value());
          });
    }
    for (const auto& [node, fault] : faults) {
      if (const TimeRange spell = faulted_spell(store_.view(), cluster_, node, fault);
          spell.to != to) {
        remove(node, fault.id, {from, to});
        add(node, fault.id, spell);
      }
    }
  }
}

void FaultIndexer::add(Name node, const FaultId& fault, TimeRange spell) {
  store_.put(key_of_spell(cluster_, node, fault, spell), {});
  Spells& spells = spells_[hash_of_node(node)];
  spells.insert(std::ranges::upper_bound(spells, spell.to, {}, &TimeRange::to), spell);
}

void FaultIndexer::remove(Name node, const FaultId& fault, TimeRange spell) {
  store_.erase(key_of_spell(cluster_, node, fault, spell));
  Spells& spells = spells_[hash_of_node(node)];
  const auto ending_with = std::ranges::equal_range(spells, spell.to, {}, &TimeRange::to);
  const TimeRange* const found = std::ranges::find(ending_with, spell);
  invariant(found != ending_with.end(), "every stored spell is in memory");
  spells.erase(found);
}

void FaultIndexer::doubt(Name node, Time first, Time last) {
  const auto known = spells_.find(hash_of_node(node));
  if (known == spells_.end()) {
    return;
  }
  for (const TimeRange spell : known->second | std::views::reverse) {
    if (spell.to < first) {
      break;
    }
    if (spell.from <= last) {
      doubted_.emplace(short_node_name(node), spell.from, spell.to);
    }
  }
}

}  // namespace fleetpulse::state
