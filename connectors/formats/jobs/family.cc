// What schedulers say of jobs and nodes.

#include "connectors/formats/jobs/family.h"

#include "connectors/formats/text.h"

namespace fleetpulse::formats {

Family job_family() {
  return {.formats = {&kJobcompFormat, &kKubernetesFormat, &kSacctFormat, &kSqueueFormat,
                      &kSinfoFormat}};
}

Time time_seen(const Output& output) {
  const std::optional<KafkaRecord>& record = output.options().record;
  const Time received = std::chrono::floor<std::chrono::seconds>(output.arrival());
  return record ? record->time.value_or(received) : received;
}

Rejection unexpected_value(std::string_view field, std::string_view value,
                           std::string_view expected) {
  const std::string name{field};
  if (value.empty()) {
    return {RejectReason::kMissingField, name, name + " is missing"};
  }
  return {RejectReason::kInvalidField, name,
          name + " " + quote(value) + " is not " + std::string{expected}};
}

}  // namespace fleetpulse::formats
