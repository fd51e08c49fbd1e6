#include "connectors/collectors/collector.h"

#include <stdexcept>

#include "connectors/collectors/kubernetes/collector.h"
#include "connectors/collectors/prometheus/collector.h"
#include "connectors/collectors/slurm/collector.h"

namespace fleetpulse::collectors {

std::unique_ptr<Collector> make_collector(const Context& context) {
  switch (context.settings.type) {
    case CollectorType::kSlurm:
      return make_slurm_collector(context);
    case CollectorType::kKubernetes:
      return make_kubernetes_collector(context);
    case CollectorType::kPrometheus:
      return make_prometheus_collector(context);
  }
  throw std::runtime_error("this build has no such collector");
}

}  // namespace fleetpulse::collectors
