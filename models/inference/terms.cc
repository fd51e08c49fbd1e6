#include "models/inference/terms.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/statistics.h"

namespace fleetpulse::inference {
namespace {

using learning::combine;
using learning::key_of;
using learning::Terms;

/// Ways in which a load can matter.
enum Effect : std::uint8_t {
  kIntercept,  ///< All loads alike.
  kParts,      ///< A part of the cost takes longer than physics gives.
  kSplit,      ///< Splitting the model over more accelerators gains less than physics gives.
  kBatch,      ///< A curve over the batch size.
  kTokens,     ///< A curve over the tokens in the batch, which fill the memory.
  kLength,     ///< Curves over the lengths of prompt and output.
  kLocal,      ///< A surface over batch size and length.
  kEffects,
};

constexpr std::size_t kScopes = 10;

/// The sets of deployments that share a coefficient, from the whole fleet down to this one alone.
std::array<Key, kScopes> scopes_of(const Deployment& deployment) {
  const Key size = key_of(std::round(std::log2(deployment.machine.weights_gb())));
  const Key tp = key_of(deployment.machine.tp);
  const Key platform = combine(deployment.hardware, deployment.stack);
  return {0,
          deployment.model,
          deployment.stack,
          platform,
          combine(size, tp),
          combine(platform, tp),
          combine(deployment.model, deployment.stack),
          combine(deployment.model, platform),
          combine(combine(platform, tp), size),
          deployment.key};
}

/// The load's length that a timing depends on.
double length_of(Timing timing, const Load& load) {
  return load.prompt_tokens + (timing == Timing::kTtft ? 0 : load.output_tokens);
}

/// Calls `visit(knot, weight)` for the whole numbers around `position`, which interpolate it.
template <class Visit>
void for_each_knot(double position, Visit visit) {
  const double below = std::floor(position);
  visit(key_of(below), 1 - (position - below));
  if (position > below) {
    visit(key_of(below + 1), position - below);
  }
}

class Shapes {
 public:
  void add(Effect effect, Key key, double value) {
    if (value != 0) {
      terms_.push_back({combine(effect, key), effect, static_cast<float>(value)});
    }
  }

  /// A random walk from `origin`, with a step every `stride`. It stays level beyond the data.
  void add_curve(Effect effect, std::string_view name, double position, double origin,
                 double stride) {
    constexpr int kMaxSteps = 8;
    const double distance = (position - origin) / stride;
    for (int step = 0; step < kMaxSteps && step < std::abs(distance); ++step) {
      add(effect, combine(key_of(name), key_of(std::copysign(step + 1, distance))),
          std::min(1.0, std::abs(distance) - step));
    }
  }

  const Terms& terms() const { return terms_; }

 private:
  Terms terms_;
};

Shapes shapes_of(Timing timing, const Deployment& deployment, const Load& load, const Cost& guess) {
  // Where the curves start, as powers of two: the lightest load, and a middling length.
  constexpr double kFewTokens = 10;
  constexpr double kMiddlingLength = 9;
  constexpr double kMiddlingSplit = 1.5;
  Shapes shapes;
  shapes.add(kIntercept, 0, 1);
  for (std::size_t part = 0; part < kPartCount; ++part) {
    shapes.add(kParts, part, guess.seconds[part] / guess.total());
  }

  const double split = std::log2(deployment.machine.tp) - kMiddlingSplit;
  shapes.add(kSplit, key_of("all"), split);
  shapes.add(kSplit, key_of("prefill"), split * guess.seconds[kPrefill] / guess.total());

  const double batch = std::log2(load.batch_size);
  const double length = std::log2(length_of(timing, load));
  shapes.add_curve(kBatch, "batch", batch, 0, 1);
  shapes.add_curve(kTokens, "tokens", batch + length, kFewTokens, 1);
  shapes.add_curve(kLength, "prompt", std::log2(load.prompt_tokens), kMiddlingLength, 1);
  if (timing != Timing::kTtft) {
    shapes.add_curve(kLength, "output", std::log2(load.output_tokens), kMiddlingLength, 1);
  }
  for_each_knot(batch / 2, [&](Key row, double row_weight) {
    for_each_knot(length / 2, [&](Key column, double column_weight) {
      shapes.add(kLocal, combine(row, column), row_weight * column_weight);
    });
  });
  return shapes;
}

}  // namespace

Key cell_of(Timing timing, const Load& load) {
  constexpr double kCellsPerDoubling = 2;
  const auto cell = [](double count) {
    return key_of(std::round(kCellsPerDoubling * std::log2(count)));
  };
  return combine(combine(cell(load.batch_size), cell(load.prompt_tokens)),
                 timing == Timing::kTtft ? 0 : cell(load.output_tokens));
}

Terms terms_of(Timing timing, const Deployment& deployment, const Load& load, const Cost& guess) {
  const Shapes shapes = shapes_of(timing, deployment, load, guess);
  const auto scopes = scopes_of(deployment);
  Terms terms;
  terms.reserve(kScopes * shapes.terms().size() + 1);
  for (std::uint32_t scope = 0; scope < kScopes; ++scope) {
    const Key shared = combine(scope, scopes[scope]);
    for (const learning::Term& shape : shapes.terms()) {
      terms.push_back({combine(shared, shape.key), scope * kEffects + shape.group, shape.value});
    }
  }
  terms.push_back({combine(deployment.key, cell_of(timing, load)), kScopes * kEffects, 1});
  return terms;
}

std::vector<learning::VariancePrior> variance_priors() {
  constexpr std::array<double, kEffects> kDeviations{0.15, 0.15, 0.05, 0.03, 0.03, 0.02, 0.03};
  constexpr double kOfOneCell = 0.03;
  std::vector<learning::VariancePrior> priors;
  priors.reserve(kScopes * kEffects + 1);
  for (std::size_t group = 0; group < kScopes * kEffects; ++group) {
    priors.push_back({square(kDeviations[group % kEffects])});
  }
  priors.front() = {1, false};  // A wide prior: the first guess may be off for a whole fleet.
  priors.push_back({square(kOfOneCell)});
  return priors;
}

}  // namespace fleetpulse::inference
