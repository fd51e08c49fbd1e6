#include "models/goodput/lost_work.h"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace fleetpulse::goodput {

Cut lower_cut(Cut one, Cut other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

std::vector<Loss> losses_of(const Attempt& attempt, Cut cut) {
  if (!attempt.end || attempt.completed()) {
    cut.reset();
  } else if (!cut) {
    cut = attempt.end->saved_step;
  }

  std::vector<Loss> losses;
  Time to = attempt.end_time();
  for (const Stretch& stretch : attempt.stretches | std::views::reverse) {
    if (cut) {
      losses.push_back({stretch.last_recount.value_or(stretch.from), to, *cut});
    }
    cut = stretch.last_recount ? stretch.first_step : lower_cut(cut, stretch.first_step);
    if (stretch.is_new_training) {
      cut.reset();
    }
    to = stretch.from;
  }
  std::ranges::reverse(losses);
  return losses;
}

Cut Link::cut_before(Cut cut_after) const {
  return completed || recounts ? cut : lower_cut(cut, cut_after);
}

Link link_of(const Attempt& attempt) {
  Link link{attempt.start, attempt.end_time(), attempt.completed()};
  for (const Stretch& stretch : attempt.stretches) {
    if (!stretch.is_new_training) {
      link.cut = lower_cut(link.cut, stretch.first_step);
    }
    if (stretch.is_new_training || stretch.last_recount) {
      link.recounts = true;
      break;
    }
  }
  return link;
}

std::vector<Cut> cuts_in_run(std::span<const Link> links) {
  // Edges are visited latest first. Within one instant they are visited in reverse order of Kind: a
  // start cuts the attempts that end then, unless it has no length or a completion comes between.
  enum class Kind : std::uint8_t { kEmptyStart, kEnd, kCompletion, kStart };
  struct Edge {
    Time time;
    Kind kind;
    std::size_t link;
  };
  std::vector<Edge> edges;
  for (std::size_t index = 0; index < links.size(); ++index) {
    const Link& link = links[index];
    edges.push_back({link.start, link.start < link.end ? Kind::kStart : Kind::kEmptyStart, index});
    edges.push_back({link.end, link.completed ? Kind::kCompletion : Kind::kEnd, index});
  }
  // Of attempts that start together, those that recount are visited first, so that they do not
  // discard the cuts of the others.
  std::ranges::sort(edges, std::greater{}, [&](const Edge& edge) {
    return std::tuple{edge.time, edge.kind, links[edge.link].recounts, links[edge.link].cut};
  });

  std::vector<Cut> cuts(links.size());
  Cut cut;
  for (const auto& [time, kind, index] : edges) {
    if (kind == Kind::kEnd) {
      cuts[index] = cut;
    } else if (kind == Kind::kCompletion) {
      cut.reset();
    } else {
      cut = links[index].recounts ? links[index].cut : lower_cut(links[index].cut, cut);
    }
  }
  return cuts;
}

}  // namespace fleetpulse::goodput
