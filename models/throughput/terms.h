#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "models/learning/pooled_regression.h"
#include "models/throughput/schema.h"

// The terms of the pooled regression on a job's log rate, less its roofline.
//
// A term is a product of three parts: whom it applies to (the fleet, one model type or one
// workload), where (anywhere, in proportion to a specification, or on one hardware type), and which
// aspect of the configuration it follows. Terms with the same three kinds of part form a group. So
// "how much model types differ in how their batch size matters on each hardware" is one variance.

namespace fleetpulse::throughput {

/// By group.
std::vector<learning::VariancePrior> variance_priors(const Schema& schema);
std::vector<double> prior_variances(const Schema& schema);

learning::Terms terms_of(const Setup& setup, const Point& point, const Schema& schema);

/// What a configuration's terms are on any hardware, so that a look-up over many works it out once.
struct Stems {
  learning::Terms anywhere;
  std::array<learning::Terms, std::tuple_size_v<SpecVector>> by_spec;  ///< For a value of 1.
  learning::Terms unplaced;  ///< Their keys lack the hardware. See `terms_on_hardware`.
};

Stems stems_of(const Setup& setup, const Point& point, const Schema& schema);

/// For two setups of one workload and model type.
bool have_same_stems(const Point& one, const Point& other);

/// With `anywhere`, and `by_spec` scaled by the point's specifications, these are `terms_of`.
learning::Terms terms_on_hardware(const learning::Terms& unplaced, const Setup& setup,
                                  const Point& point);

/// Leaves out what comes to nothing.
void append_scaled(const learning::Terms& terms, double scale, learning::Terms& all);

/// Whether a group's terms belong to one workload. Those are not kept in the model: each look-up
/// infers them from the workload's latest history.
bool is_workload_group(std::uint32_t group);

/// Terms that a model has if and only if training saw this model type or hardware.
Key model_term(const Setup& setup);
Key hardware_term(const Setup& setup);

/// The inputs that a group's terms depend on.
std::vector<std::string> inputs_of_group(std::uint32_t group, const Schema& schema);

}  // namespace fleetpulse::throughput
