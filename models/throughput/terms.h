#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "models/learning/pooled_regression.h"
#include "models/throughput/schema.h"

// The terms of the pooled regression on a job's log rate, less its roofline.
//
// A term is a product of three parts: its scope (the fleet, one model type or one workload), where
// it applies (anywhere, in proportion to a specification, or on one hardware type), and which
// aspect of the configuration it follows. Terms with the same three kinds of part form a group,
// which has one variance: for example, how much model types differ in the effect of batch size on
// each hardware type.

namespace fleetpulse::throughput {

/// One for each group of terms.
std::vector<learning::VariancePrior> variance_priors(const Schema& schema);
std::vector<double> prior_variances(const Schema& schema);

learning::Terms terms_of(const Setup& setup, const Point& point, const Schema& schema);

/// The terms of a configuration that are the same on all hardware. A look-up over many hardware
/// types works them out once.
struct SharedTerms {
  learning::Terms anywhere;
  std::array<learning::Terms, std::tuple_size_v<SpecVector>> by_spec;  ///< For a value of 1.
  learning::Terms per_hardware;  ///< Their keys lack the hardware. See `terms_on_hardware`.
};

SharedTerms shared_terms_of(const Setup& setup, const Point& point, const Schema& schema);

/// The terms that name the setup's hardware. `terms_of` gives these, `anywhere`, and `by_spec`
/// scaled by the point's specifications.
learning::Terms terms_on_hardware(const learning::Terms& per_hardware, const Setup& setup,
                                  const Point& point);

/// All of a setup's terms: `on_hardware`, and `shared` at the point's specifications. The result
/// refers to both.
learning::Query parts_of(const learning::Terms& on_hardware, const SharedTerms& shared,
                         const Point& point);

/// The terms of all parts, scaled, without those that are negligible.
learning::Terms flatten(const learning::Query& parts);

/// Whether a group's terms belong to one workload. Those are not kept in the model: each look-up
/// infers them from the workload's latest history.
bool is_workload_group(std::uint32_t group);

/// Terms that a model has if and only if training saw this model type or hardware.
Key model_term(const Setup& setup);
Key hardware_term(const Setup& setup);

/// The inputs that a group's terms depend on.
std::vector<std::string> inputs_of_group(std::uint32_t group, const Schema& schema);

}  // namespace fleetpulse::throughput
