#include "models/goodput/spans.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

namespace fleetpulse::goodput {
namespace {

/// The spans that cover one moment.
class Cover {
 public:
  void open(const Span& span) {
    ++open_[span.type];
    if (span.type == JobEventType::kDegraded) {
      gpus_down_[span.node].insert(span.gpus_down);
    }
  }

  void close(const Span& span) {
    --open_[span.type];
    if (span.type == JobEventType::kDegraded) {
      auto& reports = gpus_down_[span.node];
      reports.erase(reports.find(span.gpus_down));
      if (reports.empty()) {
        gpus_down_.erase(span.node);
      }
    }
  }

  void append_slice(Time from, Time to, std::vector<Slice>& slices) const {
    if (open_[JobEventType::kCheckpoint] > 0) {
      slices.push_back({from, to, Part::kCheckpoint});
    } else if (open_[JobEventType::kPaused] > 0) {
      slices.push_back({from, to, Part::kPaused});
    } else if (!gpus_down_.empty()) {
      Slice& slice = slices.emplace_back(Slice{from, to, Part::kTraining});
      for (const auto& [node, reports] : gpus_down_) {
        slice.gpus_down += *reports.rbegin();
      }
    }
  }

 private:
  EnumMap<JobEventType, int> open_;
  std::map<std::string_view, std::multiset<double>> gpus_down_;
};

struct Edge {
  Time time;
  bool opens;
  const Span* span;
};

}  // namespace

std::vector<Slice> flatten(std::span<const Span> spans) {
  std::vector<Edge> edges;
  for (const Span& span : spans) {
    if (span.from < span.to) {
      edges.push_back({span.from, true, &span});
      edges.push_back({span.to, false, &span});
    }
  }
  std::ranges::sort(edges, {}, &Edge::time);

  std::vector<Slice> slices;
  Cover cover;
  Time previous = kDistantPast;
  for (const Edge& edge : edges) {
    if (edge.time > previous) {
      cover.append_slice(previous, edge.time, slices);
      previous = edge.time;
    }
    if (edge.opens) {
      cover.open(*edge.span);
    } else {
      cover.close(*edge.span);
    }
  }
  return slices;
}

}  // namespace fleetpulse::goodput
