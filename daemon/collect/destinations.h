#pragma once

#include "connectors/kafka/producer.h"
#include "daemon/collect/batch.h"
#include "daemon/config/config.h"
#include "daemon/service/intake.h"

namespace fleetpulse::collect {

/// A daemon's own intake, which leads through Kafka if it has brokers. Rejections go to `local`.
/// Both must outlive the destination.
Destination into_daemon(const Config& config, service::Intake& intake, service::Intake& local);

/// Kafka, from outside a daemon. `producer` and `site` must outlive the destination.
Destination into_kafka(kafka::Producer& producer, const Site& site);

/// For destinations that have no store to keep rejections in.
void log_rejections(const std::string& collector, const std::vector<Rejection>& rejections);

}  // namespace fleetpulse::collect
