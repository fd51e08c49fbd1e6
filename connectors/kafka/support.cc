#include "connectors/kafka/support.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "connectors/kafka/internal/client.h"

namespace fleetpulse::kafka {
namespace {

// As `rd_kafka_version` gives them: a byte each for major, minor, revision and pre-release.
constexpr int kFirstVersionWithScramFix = 0x02060100;
constexpr int kFirstVersionWithKerberosFix = 0x020b0000;

std::string upper_case_value(const Properties& properties, const std::string& name,
                             const std::string& otherwise = "") {
  const auto found = properties.find(name);
  return absl::AsciiStrToUpper(found == properties.end() ? otherwise : found->second);
}

bool has_any(const Properties& properties, const std::string& prefix) {
  const auto first = properties.lower_bound(prefix);
  return first != properties.end() && first->first.starts_with(prefix);
}

void check_sasl(const Properties& properties, std::vector<std::string>& warnings) {
  const std::string mechanism = upper_case_value(
      properties, "sasl.mechanisms", upper_case_value(properties, "sasl.mechanism", "GSSAPI"));
  if (mechanism.starts_with("SCRAM") && rd_kafka_version() < kFirstVersionWithScramFix) {
    warnings.push_back(fmt::format(
        "librdkafka {} cannot log in to Kafka 4 with SCRAM, which will look like a wrong password; "
        "use PLAIN over TLS, a client certificate, or a build with librdkafka 2.6.1 or later",
        rd_kafka_version_str()));
  }
  if (mechanism == "GSSAPI" && rd_kafka_version() < kFirstVersionWithKerberosFix) {
    warnings.push_back(fmt::format(
        "librdkafka {} cannot log in to Kafka 4.0.0 with Kerberos, the default sasl.mechanism; "
        "that broker needs a build with librdkafka 2.11 or later",
        rd_kafka_version_str()));
  }
  // Without either property, librdkafka waits for ever for its caller to supply a token.
  if (mechanism == "OAUTHBEARER" &&
      upper_case_value(properties, "sasl.oauthbearer.method") != "OIDC" &&
      !properties.contains("enable.sasl.oauthbearer.unsecure.jwt")) {
    throw std::runtime_error(
        "the Kafka mechanism OAUTHBEARER needs sasl.oauthbearer.method = \"oidc\", and a "
        "librdkafka that was built with it");
  }
}

}  // namespace

bool is_topic_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxTopicNameLength &&
         std::ranges::all_of(name, [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '.' || letter == '_' || letter == '-';
         });
}

std::vector<std::string> check_support(const Settings& settings) {
  const Properties& properties = settings.properties;
  check_properties(properties);
  std::vector<std::string> warnings;
  const std::string protocol = upper_case_value(properties, "security.protocol", "PLAINTEXT");
  if (protocol.starts_with("SASL")) {
    check_sasl(properties, warnings);
  } else if (has_any(properties, "sasl.")) {
    warnings.push_back("Kafka's sasl.* properties have no effect, since security.protocol is " +
                       protocol);
  }
  if (!protocol.ends_with("SSL") && has_any(properties, "ssl.")) {
    warnings.push_back("Kafka's ssl.* properties have no effect, since security.protocol is " +
                       protocol);
  }
  return warnings;
}

}  // namespace fleetpulse::kafka
