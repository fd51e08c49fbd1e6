// Redfish resources, as a collector copies them from a device. A device's total, its mains and
// their branches all measure the same power, so only one level of them counts.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>

#include "base/text.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/power/readings.h"
#include "connectors/formats/redfish/resources.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace redfish {
namespace {

constexpr std::string_view kWattsPointer = "/PowerWatts/Reading";

/// The object itself, or what a collector has wrapped in it.
JsonValue resource_of(JsonValue object) {
  return object["@odata.type"] ? object : object.first_of({"body", "data", "payload", "resource"});
}

/// The main or the sensor that each board's readings have come from in this input.
struct SourcesByBoard : std::map<std::pair<std::string, std::string_view>, std::string> {};

/// Reads one message.
class ResourceReader {
 public:
  ResourceReader(JsonValue message, Output& output)
      : message_{message},
        resource_{resource_of(message)},
        output_{output},
        settings_{source_of(output.options()).power},
        device_{find_device()} {}

  void read() {
    const std::string_view schema = schema_of(resource_);
    if (schema == "MetricReport") {
      read_report();
    } else if (schema == "Circuit") {
      read_power(place_of_circuit(resource_), {resource_});
    } else if (schema == "PowerDistributionMetrics") {
      read_power({kTotal}, {resource_});
    } else if (schema == "CircuitCollection") {
      read_circuits(expanded_members(resource_));
    } else if (schema == "PowerDistribution") {
      read_equipment(resource_);
    } else if (schema == "PowerDistributionCollection") {
      read_each_equipment(expanded_members(resource_));
    } else if (schema == "Sensor") {
      read_sensors({resource_});
    } else if (schema == "SensorCollection") {
      read_sensors(expanded_members(resource_));
    } else {
      output_.skip(SkipReason::kUnrelatedRecord);
    }
  }

 private:
  /// The device's name. `@odata.id` cannot serve, since it is the same on every device of a kind.
  std::string find_device() const {
    const std::string_view member =
        settings_.board.empty() ? "Context" : std::string_view{settings_.board};
    const JsonValue named = message_[member] ? message_[member] : resource_[member];
    const auto& record = output_.options().record;
    return named || !record || !settings_.board.empty() ? named.scalar() : std::string{record->key};
  }

  bool counts(std::string_view level) const {
    return settings_.circuit.empty() ? level == kTotal || level == kMains
                                     : level == settings_.circuit;
  }

  /// Several devices behind one address are each a board.
  void read_each_equipment(const std::vector<JsonValue>& members) {
    const std::string address = device_;
    const bool has_others = resource_["Members"].elements().size() > 1;
    for (const JsonValue member : members) {
      device_ = has_others && !address.empty() ? address + "/" + member["Id"].scalar() : address;
      read_equipment(member);
    }
    if (members.empty()) {
      output_.skip(SkipReason::kUnrelatedRecord);
    }
  }

  void read_equipment(JsonValue equipment) {
    if (settings_.circuit.empty() && equipment["Metrics"]["PowerWatts"]) {
      read_power({kTotal}, {equipment["Metrics"]});
      return;
    }
    std::vector<JsonValue> circuits;
    for (const auto& [name, type] : kCollections) {
      std::ranges::copy(expanded_members(equipment[name]), std::back_inserter(circuits));
    }
    read_circuits(circuits);
  }

  /// A collection holds all of a device's mains, so their sum is its total.
  void read_circuits(const std::vector<JsonValue>& circuits) {
    std::vector<JsonValue> mains;
    for (const JsonValue circuit : circuits) {
      if (const Place place = place_of_circuit(circuit);
          settings_.circuit.empty() && place.level == kMains) {
        mains.push_back(circuit);
      } else {
        read_power(place, {circuit});
      }
    }
    if (!mains.empty()) {
      read_power({kTotal}, mains);
    } else if (circuits.empty()) {
      output_.skip(SkipReason::kUnrelatedRecord);
    }
  }

  /// Sends the sum of `resources`, each of which has a total or its phases.
  void read_power(Place place, const std::vector<JsonValue>& resources) {
    if (place.level.empty()) {
      output_.reject_field("CircuitType", "is missing", RejectReason::kMissingField);
      return;
    }
    if (!counts(place.level)) {
      output_.skip(SkipReason::kRepeated);
      return;
    }
    std::vector<JsonValue> parts;
    std::string_view name = "PowerWatts";
    for (const JsonValue resource : resources) {
      const JsonValue phases = resource["PolyPhasePowerWatts"];
      if (resource["PowerWatts"] || !phases) {
        parts.push_back(resource["PowerWatts"]["Reading"]);
        continue;
      }
      name = "PolyPhasePowerWatts";
      if (!add_phases(phases, parts)) {
        return;
      }
    }
    send(place, name, parts, {});
  }

  bool add_phases(JsonValue phases, std::vector<JsonValue>& parts) {
    if (settings_.phases.empty()) {
      std::ranges::copy(phase_readings(phases), std::back_inserter(parts));
    }
    for (const std::string& phase : settings_.phases) {
      if (!phases.has(phase)) {
        output_.reject_field("PolyPhasePowerWatts", "lacks " + phase + ", which power.phases names",
                             RejectReason::kMissingField);
        return false;
      }
      parts.push_back(phases[phase]["Reading"]);
    }
    return true;
  }

  void read_sensors(const std::vector<JsonValue>& sensors) {
    const bool is_alone = schema_of(resource_) == "Sensor";
    const std::vector<JsonValue> load = load_sensors(sensors, settings_.metric, !is_alone);
    if (load.empty()) {
      output_.skip(SkipReason::kUnrelatedMetric);
      return;
    }
    const std::string_view unit = load[0]["ReadingUnits"].text();
    const auto watts_per_unit = unit.empty() ? 1 : watts_per(unit);
    if (!watts_per_unit) {
      output_.reject_field("ReadingUnits", quote(unit) + " is not W, kW or MW");
      return;
    }
    std::vector<JsonValue> parts;
    std::ranges::transform(load, std::back_inserter(parts),
                           [](JsonValue sensor) { return sensor["Reading"]; });
    send({is_alone ? kSensor : kTotal, load[0]["Id"].text()}, "Reading", parts,
         load[0]["ReadingTime"], *watts_per_unit);
  }

  struct Entry {
    JsonValue json;
    std::string_view source;  ///< The entry's `MetricProperty`, or else its `MetricId`.
    Place place;
  };

  std::vector<Entry> loads_in_report() const {
    std::vector<Entry> entries;
    for (const JsonValue json : resource_["MetricValues"].elements()) {
      const std::string_view property = json["MetricProperty"].text();
      const std::string_view metric = json["MetricId"].text();
      const Place place = place_of(property.substr(0, property.find('#')));
      if (settings_.metric.empty()
              ? property.ends_with(kWattsPointer) && counts(place.level)
              : (metric == settings_.metric || property.ends_with(settings_.metric)) &&
                    (settings_.circuit.empty() || counts(place.level))) {
        entries.push_back({json, property.empty() ? metric : property, place});
      }
    }
    const auto is_total = [](const Entry& entry) { return entry.place.level == kTotal; };
    if (std::ranges::any_of(entries, is_total)) {
      std::erase_if(entries, std::not_fn(is_total));
    }
    return entries;
  }

  void read_report() {
    const std::vector<Entry> entries = loads_in_report();
    if (entries.empty()) {
      output_.skip(SkipReason::kUnrelatedMetric);
    }
    std::map<std::string, std::string_view> sources;
    for (const Entry& entry : entries) {
      const auto first = sources.emplace(circuit_suffix(entry.place), entry.source).first->second;
      if (first != entry.source) {
        reject_two_loads(first, entry.source);
        return;
      }
    }
    for (const Entry& entry : entries) {
      const bool in_watts = mentions(entry.source, "Watts");
      if (!in_watts && !settings_.watts_per_unit) {
        output_.reject_field("MetricValue", "of " + quote(entry.source) +
                                                " has no unit; set power.unit to W, kW or MW");
        return;
      }
      send(entry.place, "MetricValue", {entry.json["MetricValue"]}, entry.json["Timestamp"],
           in_watts ? 1 : *settings_.watts_per_unit);
    }
  }

  /// Where `power.circuit` names a level, each circuit of it is a board of its own.
  std::string circuit_suffix(Place place) const {
    const bool is_circuit = place.level != kTotal && place.level != kSensor;
    return settings_.circuit.empty() || !is_circuit ? "" : "/" + std::string{place.id};
  }

  void reject_two_loads(std::string_view first, std::string_view second) {
    output_.reject_field("board",
                         fmt::format("{} has two loads, {} and {}; set power.circuit to make each "
                                     "circuit a board, or power.metric to choose one",
                                     quote(device_), quote(first), quote(second)));
  }

  /// Rejects a second main or sensor of one device. Its readings would alternate with the first's,
  /// and the board would show half its load.
  bool is_only_source(Place place) {
    const std::pair key{device_, place.level == kMains ? kMains : kSensor};
    const std::string& first =
        output_.memory<SourcesByBoard>().emplace(key, place.id).first->second;
    if (first != place.id) {
      reject_two_loads(first, place.id);
      return false;
    }
    if (place.level == kMains && (place.id.ends_with('B') || place.id.ends_with('2'))) {
      output_.warn(WarningKind::kAssumption,
                   "the main " + quote(place.id) + " is taken for the whole load of " +
                       quote(device_) + "; if there are others, set power.circuit to Mains");
    }
    return true;
  }

  /// Sends the sum of `parts`, which is a gap if any of them is.
  void send(Place place, std::string_view name, const std::vector<JsonValue>& parts,
            JsonValue timestamp, double watts_per_unit = 1) {
    if (device_.empty() || !is_utf8(device_)) {
      output_.reject_field("board",
                           "is missing; name it in the Kafka key, in Context, or in the member "
                           "that power.board names",
                           RejectReason::kMissingField);
      return;
    }
    if ((place.level == kSensor || (settings_.circuit.empty() && place.level == kMains)) &&
        !is_only_source(place)) {
      return;
    }
    timestamp = timestamp ? timestamp : resource_["Timestamp"];
    timestamp = timestamp ? timestamp : message_.first_of({"Timestamp", "timestamp", "time"});
    const std::string board = device_ + circuit_suffix(place);
    MeterReading reading{board, name, 0, watts_per_unit,
                         timestamp.time(output_.options().time_zone)};
    if (timestamp && !reading.time) {
      output_.reject_field("Timestamp", quote(timestamp.scalar()) + " is not a time");
    } else if (add_up(parts, reading)) {
      emit_reading(reading, output_);
    }
  }

  bool add_up(const std::vector<JsonValue>& parts, MeterReading& reading) {
    for (const JsonValue part : parts) {
      const auto value = part.number();
      if (!value && !is_gap(part)) {
        output_.reject_field(reading.name, quote(part.scalar()) + " is not a number");
        return false;
      }
      if (value && (*value < 0 || is_no_data_marker(*value, reading.watts_per_unit))) {
        reading.value = value;  // `emit_reading` rejects this value, which a sum could hide.
        break;
      }
      reading.value =
          value && reading.value ? std::optional{*reading.value + *value} : std::nullopt;
    }
    return true;
  }

  JsonValue message_;
  JsonValue resource_;
  Output& output_;
  const PowerSettings& settings_;
  std::string device_;
};

bool claims(JsonValue object) {
  return resource_of(object)["@odata.type"].text().starts_with('#');
}

void read(JsonValue object, Output& output) {
  ResourceReader{object, output}.read();
}

}  // namespace
}  // namespace redfish

const FormatEntry kRedfishFormat{
    .format = Format::kRedfish, .claims_object = redfish::claims, .read_object = redfish::read};

}  // namespace fleetpulse::formats
