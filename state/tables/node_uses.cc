#include "state/tables/node_uses.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <optional>

namespace fleetpulse::state {
namespace {

/// A question about one node reads all the rows of its block, so narrow attempts stay out of them.
constexpr std::size_t kFewestNodesOfWideAttempt = 256;
constexpr std::size_t kFewestNodesInBlockRow = 8;

constexpr Name kDecimalDigits = "0123456789";
/// A node's byte is its last two digits, or this plus its only one.
constexpr char kFirstOfOneDigit = 100;
constexpr std::size_t kPlacesInBlock = kFirstOfOneDigit + 10;

struct PlaceInBlock {
  std::string block;
  char place = 0;
};

std::optional<PlaceInBlock> place_in_block(Name node) {
  const std::size_t last = node.find_last_of(kDecimalDigits);
  if (last == Name::npos || node.find('.') != Name::npos) {
    return std::nullopt;
  }
  const bool has_tens = last > 0 && absl::ascii_isdigit(node[last - 1]);
  const int tens = has_tens ? 10 * (node[last - 1] - '0') : kFirstOfOneDigit;
  std::string block{node};
  block.replace(has_tens ? last - 1 : last, has_tens ? 2 : 1, 1, '0');
  return PlaceInBlock{std::move(block), static_cast<char>(tens + node[last] - '0')};
}

std::string node_at(Name block, int place) {
  return std::string{block}.replace(block.find_last_of(kDecimalDigits), 1,
                                    place < kFirstOfOneDigit
                                        ? fmt::format("{:02}", place)
                                        : std::to_string(place - kFirstOfOneDigit));
}

/// Each node that the attempt held or blamed, once, with when it first took it.
std::vector<std::pair<Name, Time>> nodes_taken(const goodput::Attempt& attempt) {
  std::vector<std::pair<Name, Time>> taken;
  for (const goodput::Placement& placement : attempt.placements) {
    for (const std::string& node : placement.nodes) {
      taken.emplace_back(node, placement.from);
    }
  }
  for (const goodput::Stop& stop : attempt.stops) {
    taken.emplace_back(stop.node, attempt.start);
  }
  if (attempt.end) {
    taken.emplace_back(attempt.end->stop.node, attempt.start);
  }
  std::erase_if(taken, [](const auto& each) { return each.first.empty(); });
  constexpr auto kNodeOfUse = &std::pair<Name, Time>::first;
  if (!std::ranges::is_sorted(taken, {}, kNodeOfUse)) {
    std::ranges::stable_sort(taken, {}, kNodeOfUse);
  }
  taken.erase(std::ranges::unique(taken, {}, kNodeOfUse).begin(), taken.end());
  return taken;
}

}  // namespace

EncodedRows node_use_rows(Name cluster, Name job, AttemptIndex index,
                          const goodput::Attempt& attempt) {
  EncodedRows rows;
  const auto add_node = [&](Name node, Time joined) {
    rows.emplace_back(kAttemptsByNode.key(cluster, node, attempt.end_time(), job, index),
                      encode(NodeUse{attempt.start, joined}));
    rows.emplace_back(kStartsByNode.key(cluster, node, joined, job, index), encode(attempt.start));
  };
  const std::vector taken = nodes_taken(attempt);
  const bool is_wide = taken.size() >= kFewestNodesOfWideAttempt;
  std::map<std::pair<std::string, Time>, std::string> places_by_block;
  auto latest = places_by_block.end();  // Most nodes are in the block of the one before.
  for (const auto& [node, joined] : taken) {
    if (std::optional found = is_wide ? place_in_block(node) : std::nullopt) {
      latest = places_by_block.try_emplace(latest, {std::move(found->block), joined});
      latest->second += found->place;
    } else {
      add_node(node, joined);
    }
  }
  for (const auto& [block_and_time, places] : places_by_block) {
    const auto& [block, joined] = block_and_time;
    if (places.size() >= kFewestNodesInBlockRow) {
      rows.emplace_back(
          kAttemptsByBlock.key(cluster, block, attempt.end_time(), job, index, joined),
          encode(std::pair{attempt.start, places}));
      rows.emplace_back(kStartsByBlock.key(cluster, block, joined, job, index), encode(places));
    } else {
      for (const char place : places) {
        add_node(node_at(block, place), joined);
      }
    }
  }
  return rows;
}

void visit_attempts_on(const View& view, Name cluster, Name node, Time from,
                       absl::FunctionRef<bool(Time, Name, AttemptIndex, NodeUse)> visit) {
  kAttemptsByNode.scan(view, kAttemptsByNode.starting_at(from, cluster, node),
                       [&](Name, Time end, Name job, AttemptIndex index, NodeUse use) {
                         return visit(end, job, index, use);
                       });
  if (const std::optional its = place_in_block(node)) {
    kAttemptsByBlock.scan(
        view, kAttemptsByBlock.starting_at(from, cluster, Name{its->block}),
        [&](Name, Time end, Name job, AttemptIndex index, Time joined, const auto& row) {
          const auto& [start, places] = row;
          return places.find(its->place) == Name::npos || visit(end, job, index, {start, joined});
        });
  }
}

void visit_starts_on(const View& view, Name cluster, Name node, Time from,
                     absl::FunctionRef<bool(Time, Name, AttemptIndex)> visit) {
  kStartsByNode.scan_keys(
      view, kStartsByNode.starting_at(from, cluster, node),
      [&](Name, Time joined, Name job, AttemptIndex index) { return visit(joined, job, index); });
  if (const std::optional its = place_in_block(node)) {
    kStartsByBlock.scan(
        view, kStartsByBlock.starting_at(from, cluster, Name{its->block}),
        [&](Name, Time joined, Name job, AttemptIndex index, const std::string& places) {
          return places.find(its->place) == Name::npos || visit(joined, job, index);
        });
  }
}

Time first_start_on(const View& view, Name cluster, Name node, Time from) {
  Time first = kDistantFuture;
  visit_starts_on(view, cluster, node, from, [&](Time joined, Name, AttemptIndex) {
    first = std::min(first, joined);
    return false;
  });
  return first;
}

std::map<std::string, Time> first_starts_in(const View& view, Name cluster, Name block) {
  std::map<std::string, Time> starts;
  std::bitset<kPlacesInBlock> is_known;
  const std::size_t last = block.find_last_of(kDecimalDigits);
  const bool has_hundreds = last > 0 && absl::ascii_isdigit(block[last - 1]);
  kStartsByBlock.scan(view, kStartsByBlock.under(cluster, block),
                      [&](Name, Time joined, Name, AttemptIndex, const std::string& places) {
                        for (const char place : places) {
                          if (!is_known.test(static_cast<std::size_t>(place))) {
                            is_known.set(static_cast<std::size_t>(place));
                            starts.emplace(node_at(block, place), joined);
                          }
                        }
                        return starts.size() < (has_hundreds ? 100 : kPlacesInBlock);
                      });
  return starts;
}

std::map<std::string, Time> first_starts(const View& view, Name cluster, std::size_t most) {
  std::map<std::string, Time> starts;
  visit_first_rows(kStartsByNode, view, cluster, [&](Name node, Time joined, auto...) {
    starts.emplace_hint(starts.end(), node, joined);
    return starts.size() < most;
  });
  visit_first_rows(kStartsByBlock, view, cluster, [&](Name block, auto...) {
    for (const auto& [node, joined] : first_starts_in(view, cluster, block)) {
      if (starts.size() < most) {
        Time& first = starts.try_emplace(node, joined).first->second;
        first = std::min(first, joined);
      }
    }
    return starts.size() < most;
  });
  return starts;
}

}  // namespace fleetpulse::state
