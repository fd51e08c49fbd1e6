#pragma once

// Finding the power readings in Redfish resources.

#include <string_view>
#include <vector>

#include "connectors/formats/json/value.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats::redfish {

constexpr std::string_view kTotal = "Total";
constexpr std::string_view kMains = "Mains";
constexpr std::string_view kSensor = "Sensor";

/// The collections of a PowerDistribution, and the `CircuitType` of their members.
inline constexpr WordTable<std::string_view> kCollections{
    {"Mains", kMains}, {"Branches", "Branch"}, {"Subfeeds", "Subfeed"}, {"Feeders", "Feeder"}};

/// Where in a device a reading was taken.
struct Place {
  std::string_view level;  ///< `kTotal`, `kSensor`, a `CircuitType`, or else empty.
  std::string_view id;
};

Place place_of(std::string_view uri);
Place place_of_circuit(JsonValue circuit);

/// The last part of `@odata.type`, such as `Circuit`.
std::string_view schema_of(JsonValue resource);

/// Whether a reading is missing, null or a word for "no value".
bool is_gap(JsonValue value);

/// The members of a collection that `$expand` has filled in. The other members are only links.
std::vector<JsonValue> expanded_members(JsonValue collection);

/// The readings in `PolyPhasePowerWatts` that add up to a circuit's power, or else one gap.
std::vector<JsonValue> phase_readings(JsonValue phases);

/// The sensors whose sum is a device's load: its greatest total, or else, if `may_sum_phases`, the
/// phases of its input. `chosen_id`, unless empty, names the one sensor that counts as a total.
std::vector<JsonValue> load_sensors(const std::vector<JsonValue>& sensors,
                                    std::string_view chosen_id, bool may_sum_phases);

}  // namespace fleetpulse::formats::redfish
