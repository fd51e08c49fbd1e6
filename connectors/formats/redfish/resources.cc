#include "connectors/formats/redfish/resources.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/enum_names.h"
#include "base/numbers.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats::redfish {
namespace {

/// Removes the last segment of `path`, and returns it.
std::string_view take_last(std::string_view& path, char separator = '/') {
  path.remove_suffix(path.ends_with(separator) ? 1 : 0);
  const std::string_view last = path.substr(path.rfind(separator) + 1);
  path.remove_suffix(last.size());
  return last;
}

bool is_power_sensor(JsonValue sensor) {
  const std::string_view type = sensor["ReadingType"].text();
  return type.empty() ? watts_per(sensor["ReadingUnits"].text()).has_value() : type == "Power";
}

/// Whether `id` ends as outlets and lines are numbered: `PowerA1`, `Power_L2`, but not `PDU1`.
bool ends_in_position(std::string_view id) {
  const std::size_t letter = id.find_last_not_of("0123456789");
  return letter != std::string_view::npos && letter > 0 && letter + 1 < id.size() &&
         absl::ascii_isupper(id[letter]) && !absl::ascii_isupper(id[letter - 1]);
}

/// Whether a sensor's names or links show that it measures only a part of the device.
bool is_named_for_part(JsonValue sensor) {
  constexpr auto kParts = names("outlet", "receptacle", "socket", "branch", "psu", "powersuppl",
                                "power suppl", "cpu", "processor", "gpu", "memory", "dimm", "fan");
  constexpr auto kPartsUnlessTotal = names("phase", "line", "bank");
  std::string text =
      sensor["Id"].scalar() + ' ' + sensor["Name"].scalar() + ' ' + sensor["@odata.id"].scalar();
  if (const std::vector<JsonValue> related = sensor["RelatedItem"].elements();
      related.size() == 1) {
    text.append(" ").append(related[0]["@odata.id"].text());
  }
  absl::AsciiStrToLower(&text);
  const bool is_total =
      sensor["ElectricalContext"].text() == "Total" || mentions_any(text, {"total", "mains"});
  return mentions_any(text, kParts) || (!is_total && (mentions_any(text, kPartsUnlessTotal) ||
                                                      ends_in_position(sensor["Id"].text())));
}

bool is_at_input(JsonValue sensor) {
  const std::string_view context = sensor["PhysicalContext"].text();
  return context.empty() ? !is_named_for_part(sensor)
                         : context.starts_with("AC") && context.ends_with("Input");
}

/// A PDU's total has the electrical context `Total`. A server's chassis sensor has none.
bool measures_whole_device(JsonValue sensor) {
  const std::string_view phase = sensor["ElectricalContext"].text();
  return phase == "Total" ? is_at_input(sensor) || sensor["PhysicalContext"].text() == "Chassis"
                          : phase.empty() && is_at_input(sensor);
}

}  // namespace

Place place_of(std::string_view uri) {
  const std::string_view id = take_last(uri);
  const std::string_view collection = take_last(uri);
  const std::string_view other = id == "Metrics" && collection != "Outlets" ? kTotal : "";
  return {look_up(kCollections, collection).value_or(other), id};
}

Place place_of_circuit(JsonValue circuit) {
  const Place place = place_of(circuit["@odata.id"].text());
  const std::string_view level = circuit["CircuitType"].text();
  return {level.empty() ? place.level : level, place.id.empty() ? circuit["Id"].text() : place.id};
}

std::string_view schema_of(JsonValue resource) {
  std::string_view type = resource["@odata.type"].text();
  return take_last(type, '.');
}

bool is_gap(JsonValue value) {
  return !value || (!value.is_object() && !value.is_array() &&
                    (value.scalar().empty() || is_null_marker(value.text())));
}

std::vector<JsonValue> expanded_members(JsonValue collection) {
  std::vector<JsonValue> members = collection["Members"].elements();
  std::erase_if(members, [](JsonValue member) { return !member["@odata.type"]; });
  return members;
}

std::vector<JsonValue> phase_readings(JsonValue phases) {
  // Line-to-neutral and line-to-line loads are separate, and both count. A device may list the kind
  // that it does not measure as nulls.
  std::vector<JsonValue> readings;
  for (const bool to_neutral : {true, false}) {
    std::vector<JsonValue> of_kind;
    for (const auto& [name, phase] : phases.members()) {
      if (name.starts_with("Line") && name.ends_with("Neutral") == to_neutral && phase) {
        of_kind.push_back(phase["Reading"]);
      }
    }
    if (!std::ranges::all_of(of_kind, is_gap)) {
      readings.insert(readings.end(), of_kind.begin(), of_kind.end());
    }
  }
  return readings.empty() ? std::vector{JsonValue{}} : readings;
}

std::vector<JsonValue> load_sensors(const std::vector<JsonValue>& sensors,
                                    std::string_view chosen_id, bool may_sum_phases) {
  std::vector<JsonValue> totals;
  std::vector<JsonValue> phases;
  for (const JsonValue sensor : sensors) {
    if (!is_power_sensor(sensor)) {
      continue;
    }
    if (chosen_id.empty() ? measures_whole_device(sensor) : sensor["Id"].text() == chosen_id) {
      totals.push_back(sensor);
    } else if (may_sum_phases && chosen_id.empty() && sensor["PhysicalContext"] &&
               is_at_input(sensor) && sensor["ElectricalContext"].text().starts_with("Line")) {
      phases.push_back(sensor);
    }
  }
  if (totals.empty()) {
    return phases;
  }
  return {std::ranges::max(totals, {}, [](JsonValue each) { return each["Reading"].number(); })};
}

}  // namespace fleetpulse::formats::redfish
