#include "connectors/kafka/mock_cluster.h"

#include <stdexcept>

#include "connectors/kafka/internal/client.h"
// rdkafka_mock.h needs rdkafka.h before it.
#include <librdkafka/rdkafka_mock.h>

namespace fleetpulse::kafka {
namespace {

constexpr std::int32_t kBrokerId = 1;

}  // namespace

struct MockCluster::Impl {
  // The cluster runs on a client's threads and log. That client connects to nothing.
  Client host{Settings{}, ClientOptions{}, Log{}};
  Owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(host.handle(), /*broker_cnt=*/1)};
};

MockCluster::MockCluster(const Settings& settings, int partitions_per_topic)
    : impl_(std::make_unique<Impl>()) {
  if (!impl_->cluster) {
    throw std::runtime_error("cannot start the in-process Kafka on a loopback port");
  }
  for (const auto& topic : topic_names(settings)) {
    rd_kafka_mock_topic_create(impl_->cluster.get(), topic.c_str(), partitions_per_topic,
                               /*replication_factor=*/1);
  }
}

MockCluster::~MockCluster() = default;

std::string MockCluster::address() const {
  return rd_kafka_mock_cluster_bootstraps(impl_->cluster.get());
}

void MockCluster::halt() {
  rd_kafka_mock_broker_set_down(impl_->cluster.get(), kBrokerId);
}

void MockCluster::lose_producer_state(int writes) {
  constexpr std::int16_t kProduceApiKey = 0;
  for (; writes > 0; --writes) {
    rd_kafka_mock_push_request_errors(impl_->cluster.get(), kProduceApiKey, 1,
                                      RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  }
}

void MockCluster::resume() {
  rd_kafka_mock_broker_set_up(impl_->cluster.get(), kBrokerId);
}

}  // namespace fleetpulse::kafka
