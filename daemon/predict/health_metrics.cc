// TRANSITION: until daemon/metrics/scrape.cc passes `health.model` itself.

#include "answers/metrics/subjects.h"
#include "answers/prediction/metrics.h"

namespace fleetpulse::metrics {

void add_predictions(const Health& health, Families& families) {
  add_predictions(health.model, families);
}

}  // namespace fleetpulse::metrics
