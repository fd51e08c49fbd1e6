#include "models/reliability/fault.h"

#include <string_view>

namespace fleetpulse::reliability {
namespace {

/// An empty name stands for all the GPUs of the node.
bool share_a_gpu(std::string_view one_gpu, std::string_view other_gpu) {
  return one_gpu.empty() || other_gpu.empty() || one_gpu == other_gpu;
}

}  // namespace

bool Repair::withdraws(const Finding& finding) const {
  return check == finding.check && share_a_gpu(gpu, finding.gpu);
}

bool Repair::covers(const Fault& fault) const {
  if (!check.empty() && (!category || !fault.findings.empty())) {
    return false;
  }
  return share_a_gpu(gpu, fault.id.gpu) && (!category || *category == fault.id.category);
}

}  // namespace fleetpulse::reliability
