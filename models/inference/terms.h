#pragma once

#include <vector>

#include "models/inference/deployment.h"
#include "models/learning/pooled_regression.h"

namespace fleetpulse::inference {

/// The regression's terms for the log of a timing over its first guess: each effect of the load,
/// crossed with each property that deployments can share. The last term belongs to this cell alone.
learning::Terms terms_of(Timing timing, const Deployment& deployment, const Load& load,
                         const Cost& guess);

/// The key of a cell: a range of loads that are too close to tell apart.
Key cell_of(Timing timing, const Load& load);

/// One for each group of terms.
std::vector<learning::VariancePrior> variance_priors();

}  // namespace fleetpulse::inference
