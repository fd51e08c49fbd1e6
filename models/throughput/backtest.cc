#include "models/throughput/backtest.h"

#include <algorithm>
#include <set>
#include <vector>

#include "models/throughput/evaluation.h"

namespace fleetpulse::throughput {
namespace {

constexpr std::size_t kStretches = 5;

/// One outcome for each sample after the first stretch.
struct Replay {
  std::vector<Outcome> outcomes;
  std::vector<Outcome> without_history;
};

Replay replay(std::span<const Sample> samples, const HardwareCatalog& catalog) {
  Replay result;
  History history;
  for (std::size_t stretch = 0; stretch < kStretches; ++stretch) {
    const std::size_t begin = samples.size() * stretch / kStretches;
    const std::size_t end = samples.size() * (stretch + 1) / kStretches;
    const Model model =
        train(samples.first(begin).last(std::min(begin, kMaxTrainingRows)), catalog);
    for (const Sample& sample : samples.subspan(begin, end - begin)) {
      const Run run = make_run(sample, catalog);
      if (stretch > 0) {
        result.outcomes.push_back(score(model, run, history.runs_of(run.setup->workload)));
        result.without_history.push_back(score(model, run, {}));
      }
      history.add(run);
    }
  }
  return result;
}

template <class Blind>
Scorecard score_blinded(std::vector<Sample> samples, const HardwareCatalog& catalog, Blind blind) {
  std::ranges::for_each(samples, blind, &Sample::descriptors);
  return *summarize(replay(samples, catalog).outcomes);
}

std::set<std::string> head_types(std::span<const Sample> samples) {
  constexpr double kHeadShare = 0.8;
  std::map<std::string, double> shares;
  for (const Sample& sample : samples) {
    shares[sample.descriptors.model] += 1 / static_cast<double>(samples.size());
  }
  std::vector<std::pair<std::string, double>> ranked(shares.begin(), shares.end());
  std::ranges::sort(ranked, {},
                    [](const auto& type) { return std::pair{-type.second, type.first}; });
  std::set<std::string> head;
  double covered = 0;
  for (auto type = ranked.begin(); type != ranked.end() && covered < kHeadShare; ++type) {
    head.insert(type->first);
    covered += type->second;
  }
  return head;
}

template <class Label>
Backtest::Scorecards summarize_by(std::span<const Sample> samples,
                                  std::span<const Outcome> outcomes, Label label) {
  std::map<std::string, std::vector<Outcome>> groups;
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    groups[label(samples.last(outcomes.size())[index].descriptors)].push_back(outcomes[index]);
  }
  Backtest::Scorecards cards;
  for (const auto& [name, group] : groups) {
    cards[name] = *summarize(group);
  }
  return cards;
}

}  // namespace

Backtest backtest(std::span<const Sample> samples, const HardwareCatalog& catalog) {
  std::vector<Sample> usable;
  std::ranges::copy_if(samples, std::back_inserter(usable), is_usable);
  if (usable.size() < kStretches) {
    return {};
  }
  const Replay full = replay(usable, catalog);
  const std::set<std::string> head = head_types(usable);
  const auto hardware = [&](const Descriptors& job) { return catalog.canonical(job.hardware); };
  const auto popularity = [&](const Descriptors& job) {
    return head.contains(job.model) ? "head" : "tail";
  };
  const auto drop_configuration = [](Descriptors& job) {
    job = {.hardware = job.hardware,
           .gpus = job.gpus,
           .workload = job.workload,
           .model = job.model,
           .unit = job.unit};
  };
  // No catalogue has specifications under such a name.
  const auto disguise_hardware = [&](Descriptors& job) {
    job.hardware = "unspecified " + hardware(job);
  };
  return {.overall = summarize(full.outcomes),
          .by_hardware = summarize_by(usable, full.outcomes, hardware),
          .by_popularity = summarize_by(usable, full.outcomes, popularity),
          .ablations = {
              {"without_history", *summarize(full.without_history)},
              {"without_configuration", score_blinded(usable, catalog, drop_configuration)},
              {"without_specifications", score_blinded(usable, catalog, disguise_hardware)},
          }};
}

}  // namespace fleetpulse::throughput
