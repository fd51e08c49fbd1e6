#include "models/throughput/terms.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/statistics.h"

namespace fleetpulse::throughput {
namespace {

using learning::combine;

enum Scope : std::uint8_t { kFleet, kModel, kWorkload, kScopes };
enum Where : std::uint8_t { kAnywhere, kSpecs, kHardware, kWheres };

/// The aspects of a configuration. After these come a slope and a curve for each number, and then
/// one aspect for each label.
enum Aspect : std::uint8_t {
  kConstant,
  kAbsoluteOffset,  ///< The error of a roofline that knows the work in one unit.
  kRelativeOffset,  ///< The unknown scale of a roofline that does not know that work.
  kUnspecified,     ///< The unknown speed of hardware without specifications.
  kSetup,           ///< What is peculiar to one setup.
  kLayout,
  kLayoutSlopes,
  kPairs,
  kFixedAspects,
};

constexpr std::uint32_t group_of(std::size_t aspect, Scope scope, Where where) {
  return static_cast<std::uint32_t>((aspect * kScopes + scope) * kWheres + where);
}
constexpr std::size_t aspect_of(std::uint32_t group) {
  return group / kWheres / kScopes;
}
constexpr Scope scope_of(std::uint32_t group) {
  return static_cast<Scope>(group / kWheres % kScopes);
}
constexpr Where where_of(std::uint32_t group) {
  return static_cast<Where>(group % kWheres);
}

constexpr std::size_t slope_aspect(std::size_t number) {
  return kFixedAspects + 2 * number;
}
constexpr std::size_t curve_aspect(std::size_t number) {
  return slope_aspect(number) + 1;
}
std::size_t label_aspect(std::size_t label, const Schema& schema) {
  return slope_aspect(schema.numbers.size()) + label;
}

/// `place` combines the keys of a scope and of where the term applies.
constexpr Key term_key(std::uint32_t group, Key place, Key detail) {
  return combine(place, detail + group);
}
constexpr Key term_key(std::uint32_t group, Key scope, Key where, Key detail) {
  return term_key(group, combine(scope, where), detail);
}

constexpr double kNegligible = 1e-9;

std::array<Key, kScopes> scope_keys(const Setup& setup) {
  return {0, setup.model, setup.workload};
}

/// Prior standard deviations of log rate: a finer or more local effect is expected to be smaller.
learning::VariancePrior prior_of(std::uint32_t group, const Schema& schema) {
  constexpr std::array kByScope{1.0, 0.7, 0.35};
  constexpr std::array kByWhere{1.0, 0.35, 0.5};
  const std::size_t aspect = aspect_of(group);
  const Scope scope = scope_of(group);
  const auto pooled = [&](double deviation) {
    return learning::VariancePrior{square(deviation * kByScope[scope] * kByWhere[where_of(group)])};
  };
  const auto alone = [](double deviation) {
    return learning::VariancePrior{square(deviation), false};
  };
  switch (aspect) {
    case kConstant:
      return scope == kFleet ? alone(0.15) : pooled(0.3);
    case kAbsoluteOffset:
      return scope == kFleet ? alone(0.4) : pooled(0.3);
    case kRelativeOffset:
      return alone(scope == kFleet ? 8 : 1.5);
    case kUnspecified:
      return alone(1);
    case kSetup:
      return pooled(0.3);
    case kLayout:
      return pooled(0.15);
    case kLayoutSlopes:
      return pooled(0.05);
    case kPairs:
      return pooled(0.03);
    default:
      const bool is_curve = aspect < label_aspect(0, schema) && (aspect - kFixedAspects) % 2 == 1;
      return pooled(is_curve ? 0.1 : 0.2);
  }
}

/// Writes the fields in place. Copying a term that was just put together stalls the processor.
void append_term(Key key, std::uint32_t group, double value, learning::Terms& terms) {
  learning::Term& term = terms.emplace_back();
  term.key = key;
  term.group = group;
  term.value = static_cast<float>(value);
}

/// Makes the terms of one setup, by crossing its aspects with scopes and places.
class TermBuilder {
 public:
  explicit TermBuilder(const Setup& setup) : scope_keys_(scope_keys(setup)) {
    constexpr std::size_t kUsualTerms = 64;
    shared_.anywhere.reserve(kUsualTerms);
    shared_.per_hardware.reserve(kUsualTerms);
    for (learning::Terms& terms : shared_.by_spec) {
      terms.reserve(kUsualTerms / 4);
    }
  }

  [[gnu::flatten]] void add(std::size_t aspect, Key detail, double value, Scope scope,
                            Where where) {
    if (std::abs(value) <= kNegligible) {
      return;
    }
    const std::uint32_t group = group_of(aspect, scope, where);
    if (where == kAnywhere) {
      append_term(term_key(group, scope_keys_[scope], 0, detail), group, value, shared_.anywhere);
    } else if (where == kHardware) {
      append_term(detail, group, value, shared_.per_hardware);
    } else {
      for (std::size_t spec = 0; spec < shared_.by_spec.size(); ++spec) {
        append_term(term_key(group, scope_keys_[scope], spec, detail), group, value,
                    shared_.by_spec[spec]);
      }
    }
  }

  /// Adds terms for anywhere and for this hardware, in each scope from the fleet down to `finest`.
  void add_down_to(Scope finest, std::size_t aspect, Key detail, double fleet_value,
                   double model_value) {
    for (const Scope scope : {kFleet, kModel, kWorkload}) {
      if (scope <= finest) {
        add(aspect, detail, scope == kFleet ? fleet_value : model_value, scope, kAnywhere);
        add(aspect, detail, scope == kFleet ? fleet_value : model_value, scope, kHardware);
      }
    }
  }

  void add_everywhere(std::size_t aspect, Key detail, double fleet_value, double model_value) {
    add_down_to(kWorkload, aspect, detail, fleet_value, model_value);
    add(aspect, detail, fleet_value, kFleet, kSpecs);
    add(aspect, detail, model_value, kModel, kSpecs);
  }

  SharedTerms take() { return std::move(shared_); }

 private:
  std::array<Key, kScopes> scope_keys_;
  SharedTerms shared_;
};

void add_offsets(const Point& point, TermBuilder& terms) {
  terms.add_everywhere(kConstant, 0, 1, 1);
  terms.add(kConstant, 0, 1, kWorkload, kSpecs);
  const Aspect offset = point.roofline.absolute ? kAbsoluteOffset : kRelativeOffset;
  terms.add(offset, 0, 1, kFleet, kAnywhere);
  terms.add(offset, 0, 1, kModel, kAnywhere);
  terms.add_down_to(kWorkload, kLayout, point.layout, 1, 1);
}

/// A piecewise linear curve with a knot at every doubling, where sizes and counts tend to lie.
void add_curve(std::size_t aspect, double value, TermBuilder& terms) {
  if (std::isnan(value)) {
    terms.add_down_to(kModel, aspect, learning::key_of("missing"), 1, 1);
    return;
  }
  const double doublings = value / std::numbers::ln2;
  const double below = std::floor(doublings);
  for (const double knot : {below, below + 1}) {
    const double nearness = 1 - std::abs(doublings - knot);
    terms.add_down_to(kModel, aspect, learning::key_of(knot + 0.5), nearness, nearness);
  }
}

void add_pairs(const Point& point, std::size_t first, TermBuilder& terms) {
  const Point::Number& number = point.numbers[first];
  for (std::size_t second = first; second < point.numbers.size(); ++second) {
    const Point::Number& other = point.numbers[second];
    terms.add_down_to(kModel, kPairs, combine(first, second), number.from_fleet * other.from_fleet,
                      number.from_model * other.from_model);
  }
  for (std::size_t label = 0; label < point.labels.size(); ++label) {
    terms.add_down_to(kModel, kPairs, combine(combine(first, label), point.labels[label]),
                      number.from_fleet, number.from_model);
  }
}

}  // namespace

std::vector<learning::VariancePrior> variance_priors(const Schema& schema) {
  const std::uint32_t groups =
      group_of(label_aspect(schema.labels.size(), schema), kFleet, kAnywhere);
  std::vector<learning::VariancePrior> priors;
  priors.reserve(groups);
  for (std::uint32_t group = 0; group < groups; ++group) {
    priors.push_back(prior_of(group, schema));
  }
  return priors;
}

std::vector<double> prior_variances(const Schema& schema) {
  std::vector<double> variances;
  std::ranges::transform(variance_priors(schema), std::back_inserter(variances),
                         &learning::VariancePrior::variance);
  return variances;
}

SharedTerms shared_terms_of(const Setup& setup, const Point& point, const Schema& schema) {
  TermBuilder terms{setup};
  add_offsets(point, terms);
  for (std::size_t index = 0; index < point.numbers.size(); ++index) {
    const auto [value, from_fleet, from_model] = point.numbers[index];
    terms.add_everywhere(slope_aspect(index), 0, from_fleet, from_model);
    if (schema.numbers[index].varies) {
      add_curve(curve_aspect(index), value, terms);
      terms.add_down_to(kModel, kLayoutSlopes, combine(point.layout, index), from_fleet,
                        from_model);
      add_pairs(point, index, terms);
    }
  }
  for (std::size_t index = 0; index < point.labels.size(); ++index) {
    terms.add_everywhere(label_aspect(index, schema), point.labels[index], 1, 1);
  }
  return terms.take();
}

[[gnu::flatten]] learning::Terms terms_on_hardware(const learning::Terms& per_hardware,
                                                   const Setup& setup, const Point& point) {
  learning::Terms terms;
  terms.reserve(per_hardware.size() + 2);
  terms = per_hardware;
  append_term(setup.key, group_of(kSetup, kWorkload, kHardware), 1, terms);
  if (!point.has_specs) {
    append_term(0, group_of(kUnspecified, kFleet, kHardware), 1, terms);
  }
  std::array places = scope_keys(setup);
  for (Key& place : places) {
    place = combine(place, setup.hardware);
  }
  for (learning::Term& term : terms) {
    term.key = term_key(term.group, places[scope_of(term.group)], term.key);
  }
  return terms;
}

learning::Query parts_of(const learning::Terms& on_hardware, const SharedTerms& shared,
                         const Point& point) {
  learning::Query parts{{&on_hardware, 1}, {&shared.anywhere, 1}};
  for (std::size_t spec = 0; spec < point.specs.size(); ++spec) {
    parts.push_back({&shared.by_spec[spec], point.specs[spec]});
  }
  return parts;
}

[[gnu::flatten]] learning::Terms flatten(const learning::Query& parts) {
  std::size_t count = 0;
  for (const learning::ScaledTerms& part : parts) {
    count += part.terms->size();
  }
  learning::Terms all;
  all.reserve(count);
  for (const auto& [terms, scale] : parts) {
    for (const learning::Term& term : *terms) {
      if (const double value = term.value * scale; std::abs(value) > kNegligible) {
        append_term(term.key, term.group, value, all);
      }
    }
  }
  return all;
}

learning::Terms terms_of(const Setup& setup, const Point& point, const Schema& schema) {
  const SharedTerms shared = shared_terms_of(setup, point, schema);
  return flatten(parts_of(terms_on_hardware(shared.per_hardware, setup, point), shared, point));
}

bool is_workload_group(std::uint32_t group) {
  return scope_of(group) == kWorkload;
}

Key model_term(const Setup& setup) {
  return term_key(group_of(kConstant, kModel, kAnywhere), setup.model, 0, 0);
}

Key hardware_term(const Setup& setup) {
  return term_key(group_of(kConstant, kFleet, kHardware), 0, setup.hardware, 0);
}

std::vector<std::string> inputs_of_group(std::uint32_t group, const Schema& schema) {
  std::vector<std::string> inputs;
  if (scope_of(group) != kFleet) {
    inputs.emplace_back(scope_of(group) == kModel ? "model" : "workload");
  }
  if (where_of(group) != kAnywhere) {
    inputs.emplace_back(where_of(group) == kSpecs ? "specifications" : "hardware");
  }
  const std::size_t aspect = aspect_of(group);
  if (aspect >= label_aspect(0, schema)) {
    inputs.push_back(schema.labels[aspect - label_aspect(0, schema)].name);
  } else if (aspect >= kFixedAspects) {
    inputs.push_back(schema.numbers[(aspect - kFixedAspects) / 2].name);
  } else if (aspect >= kSetup) {
    inputs.emplace_back("combinations");
  }
  return inputs;
}

}  // namespace fleetpulse::throughput
