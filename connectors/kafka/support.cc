#include "connectors/kafka/support.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "connectors/kafka/internal/client.h"

namespace fleetpulse::kafka {
namespace {

// As `rd_kafka_version` gives them: a byte each for major, minor, revision and pre-release.
constexpr int kFirstWithSoundScram = 0x02060100;
constexpr int kFirstWithSoundKerberos = 0x020b0000;

/// In upper case.
std::string value_of(const Properties& properties, const std::string& name,
                     const std::string& otherwise = "") {
  const auto found = properties.find(name);
  std::string value = found == properties.end() ? otherwise : found->second;
  std::ranges::transform(value, value.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return value;
}

bool has_any(const Properties& properties, const std::string& prefix) {
  const auto first = properties.lower_bound(prefix);
  return first != properties.end() && first->first.starts_with(prefix);
}

void check_sasl(const Properties& properties, std::vector<std::string>& doubts) {
  const std::string mechanism =
      value_of(properties, "sasl.mechanisms", value_of(properties, "sasl.mechanism", "GSSAPI"));
  if (mechanism.starts_with("SCRAM") && rd_kafka_version() < kFirstWithSoundScram) {
    doubts.push_back(fmt::format(
        "librdkafka {} cannot log in to Kafka 4 with SCRAM, which will look like a wrong password; "
        "use PLAIN over TLS, a client certificate, or a build with librdkafka 2.6.1 or later",
        rd_kafka_version_str()));
  }
  if (mechanism == "GSSAPI" && rd_kafka_version() < kFirstWithSoundKerberos) {
    doubts.push_back(fmt::format(
        "librdkafka {} cannot log in to Kafka 4.0.0 with Kerberos, the default sasl.mechanism; "
        "that broker needs a build with librdkafka 2.11 or later",
        rd_kafka_version_str()));
  }
  // Otherwise librdkafka waits for ever for its caller to supply a token.
  if (mechanism == "OAUTHBEARER" && value_of(properties, "sasl.oauthbearer.method") != "OIDC" &&
      !properties.contains("enable.sasl.oauthbearer.unsecure.jwt")) {
    throw std::runtime_error(
        "the Kafka mechanism OAUTHBEARER needs sasl.oauthbearer.method = \"oidc\", and a "
        "librdkafka "
        "that was built with it");
  }
}

}  // namespace

std::vector<std::string> check_support(const Settings& settings) {
  const Properties& properties = settings.properties;
  check_properties(properties);
  std::vector<std::string> doubts;
  const std::string protocol = value_of(properties, "security.protocol", "PLAINTEXT");
  if (protocol.starts_with("SASL")) {
    check_sasl(properties, doubts);
  } else if (has_any(properties, "sasl.")) {
    doubts.push_back("Kafka's sasl.* properties have no effect, since security.protocol is " +
                     protocol);
  }
  if (!protocol.ends_with("SSL") && has_any(properties, "ssl.")) {
    doubts.push_back("Kafka's ssl.* properties have no effect, since security.protocol is " +
                     protocol);
  }
  return doubts;
}

}  // namespace fleetpulse::kafka
