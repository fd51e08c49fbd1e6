// Redfish resources, as a collector copies them from a device. A device's total, its mains and
// their branches all measure the same power, so only one level of them counts.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/power/readings.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kTotal = "Total";
constexpr std::string_view kMains = "Mains";
constexpr std::string_view kSensor = "Sensor";
constexpr std::string_view kWattsPointer = "/PowerWatts/Reading";

/// The collections of a PowerDistribution, and the `CircuitType` of their members.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kCollections{
    {{"Mains", kMains}, {"Branches", "Branch"}, {"Subfeeds", "Subfeed"}, {"Feeders", "Feeder"}}};

/// Removes the last segment of `path`, and returns it.
std::string_view take_last(std::string_view& path, char separator = '/') {
  path.remove_suffix(path.ends_with(separator) ? 1 : 0);
  const std::string_view last = path.substr(path.rfind(separator) + 1);
  path.remove_suffix(last.size());
  return last;
}

/// Where in a device a reading was taken.
struct Place {
  std::string_view level;  ///< `kTotal`, `kSensor`, a `CircuitType`, or else empty.
  std::string_view id;
};

Place place_of(std::string_view uri) {
  const std::string_view id = take_last(uri);
  const std::string_view collection = take_last(uri);
  for (const auto& [name, type] : kCollections) {
    if (collection == name) {
      return {type, id};
    }
  }
  return {id == "Metrics" && collection != "Outlets" ? kTotal : "", id};
}

/// The object itself, or what a collector has wrapped in it.
JsonValue resource_of(JsonValue object) {
  return object["@odata.type"] ? object : object.first_of({"body", "data", "payload", "resource"});
}

bool is_gap(JsonValue value) {
  return !value || (!value.is_object() && !value.is_array() &&
                    (value.scalar().empty() || is_null_marker(value.text())));
}

/// The last part of `@odata.type`, such as `Circuit`.
std::string_view schema_of(JsonValue resource) {
  std::string_view type = resource["@odata.type"].text();
  return take_last(type, '.');
}

Place place_of_circuit(JsonValue circuit) {
  const Place place = place_of(circuit["@odata.id"].text());
  const std::string_view level = circuit["CircuitType"].text();
  return {level.empty() ? place.level : level, place.id.empty() ? circuit["Id"].text() : place.id};
}

/// The members of a collection that `$expand` has filled in. The rest are mere links.
std::vector<JsonValue> expanded_members(JsonValue collection) {
  std::vector<JsonValue> members = collection["Members"].elements();
  std::erase_if(members, [](JsonValue member) { return !member["@odata.type"]; });
  return members;
}

/// The phases' readings that add up to a circuit's power. Loads between two lines are not among
/// those between a line and neutral. A device may list the kind that it does not measure as nulls.
std::vector<JsonValue> phase_readings(JsonValue phases) {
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

/// Contexts are optional. Without them, only a sensor's names and links say what it measures.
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
  const auto mentions = [&](std::string_view word) { return text.find(word) != text.npos; };
  const bool is_total =
      sensor["ElectricalContext"].text() == "Total" || mentions("total") || mentions("mains");
  return std::ranges::any_of(kParts, mentions) ||
         (!is_total && (std::ranges::any_of(kPartsUnlessTotal, mentions) ||
                        ends_in_position(sensor["Id"].text())));
}

bool is_at_input(JsonValue sensor) {
  const std::string_view context = sensor["PhysicalContext"].text();
  return context.empty() ? !is_named_for_part(sensor)
                         : context.starts_with("AC") && context.ends_with("Input");
}

/// A server's sensor of its chassis names no electrical context, where a PDU's says `Total`.
bool measures_whole_device(JsonValue sensor) {
  const std::string_view phase = sensor["ElectricalContext"].text();
  return phase == "Total" ? is_at_input(sensor) || sensor["PhysicalContext"].text() == "Chassis"
                          : phase.empty() && is_at_input(sensor);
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
  /// `@odata.id` is no help, since it is the same on every device of a kind.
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

  /// The sensors whose sum is the device's load: its greatest total, or else its input's phases.
  std::vector<JsonValue> load_among(std::vector<JsonValue> sensors) const {
    std::erase_if(sensors, std::not_fn(is_power_sensor));
    std::vector<JsonValue> totals;
    std::vector<JsonValue> phases;
    for (const JsonValue sensor : sensors) {
      if (settings_.metric.empty() ? measures_whole_device(sensor)
                                   : sensor["Id"].text() == settings_.metric) {
        totals.push_back(sensor);
      } else if (settings_.metric.empty() && sensor["PhysicalContext"] && is_at_input(sensor) &&
                 sensor["ElectricalContext"].text().starts_with("Line")) {
        phases.push_back(sensor);
      }
    }
    if (totals.empty()) {
      return schema_of(resource_) == "Sensor" ? totals : phases;
    }
    return {std::ranges::max(totals, {}, [](JsonValue each) { return each["Reading"].number(); })};
  }

  void read_sensors(const std::vector<JsonValue>& sensors) {
    const std::vector<JsonValue> load = load_among(sensors);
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
    const bool is_alone = schema_of(resource_) == "Sensor";
    send({is_alone ? kSensor : kTotal, load[0]["Id"].text()}, "Reading", parts,
         load[0]["ReadingTime"], *watts_per_unit);
  }

  struct Entry {
    JsonValue json;
    std::string_view source;  ///< Its property, or else its metric.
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
        reject_rivals(first, entry.source);
        return;
      }
    }
    for (const Entry& entry : entries) {
      const bool in_watts = entry.source.find("Watts") != std::string_view::npos;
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

  void reject_rivals(std::string_view first, std::string_view second) {
    output_.reject_field("board", quote(device_) + " has two loads, " + quote(first) + " and " +
                                      quote(second) +
                                      "; set power.circuit to make each circuit a board, or "
                                      "power.metric to choose one");
  }

  /// Two mains or sensors under one name would pass for one, at half the load.
  bool has_no_rival(Place place) {
    const std::pair key{device_, place.level == kMains ? kMains : kSensor};
    const std::string& first =
        output_.memory<SourcesByBoard>().emplace(key, place.id).first->second;
    if (first != place.id) {
      reject_rivals(first, place.id);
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
        !has_no_rival(place)) {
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
        reading.value = value;  // To be rejected, which in a sum it might not be.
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

const FormatEntry kRedfishFormat{
    .format = Format::kRedfish, .claims_object = claims, .read_object = read};

}  // namespace fleetpulse::formats
