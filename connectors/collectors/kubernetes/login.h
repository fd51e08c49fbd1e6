#pragma once

#include <stop_token>

#include "connectors/collectors/endpoint.h"
#include "connectors/collectors/settings.h"

namespace fleetpulse::collectors {

struct KubernetesLogin {
  Access access;
  Time expiry = kDistantFuture;  ///< Of what a credential plugin gave.
};

/// Takes the first there is of the settings' `url`, their `kubeconfig`, KUBECONFIG, the service
/// account of the pod that this runs in, and `~/.kube/config`. It runs a kubeconfig's credential
/// plugin. Throws std::runtime_error, which shows no credential.
KubernetesLogin log_in_to_kubernetes(const Settings& settings, const std::stop_token& stop);

}  // namespace fleetpulse::collectors
