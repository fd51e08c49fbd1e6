// Redfish resources, as a collector copies them from a device. A device's total, its mains and
// their branches all measure the same power, so only one level of them counts.

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "connectors/formats/numbers.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/power/readings.h"
#include "connectors/formats/source_settings.h"
#include "connectors/formats/text.h"

namespace fleetpulse::formats {
namespace {

constexpr std::string_view kTotal = "Total";
constexpr std::string_view kMains = "Mains";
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
  std::string_view level;  ///< `kTotal`, a `CircuitType`, or else empty.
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

/// The circuit that each board's readings have come from in this input.
struct CircuitsByBoard : std::map<std::string, std::string> {};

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
    std::string_view type = resource_["@odata.type"].text();
    const std::string_view schema = take_last(type, '.');
    if (schema == "MetricReport") {
      read_report();
    } else if (schema == "Circuit") {
      const Place place = place_of(resource_["@odata.id"].text());
      const std::string_view level = resource_["CircuitType"].text();
      read_power({level.empty() ? place.level : level,
                  place.id.empty() ? resource_["Id"].text() : place.id});
    } else if (schema == "PowerDistributionMetrics") {
      read_power({kTotal});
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

  void read_power(Place place) {
    const JsonValue phases = resource_["PolyPhasePowerWatts"];
    if (place.level.empty()) {
      output_.reject_field("CircuitType", "is missing", RejectReason::kMissingField);
    } else if (!counts(place.level)) {
      output_.skip(SkipReason::kRepeated);
    } else if (resource_["PowerWatts"] || !phases) {
      send(place, "PowerWatts", {resource_["PowerWatts"]["Reading"]}, {});
    } else if (settings_.phases.empty()) {
      output_.reject_field("PowerWatts",
                           "is missing; set power.phases to the members of PolyPhasePowerWatts "
                           "that add up to it",
                           RejectReason::kMissingField);
    } else {
      read_phases(place, phases);
    }
  }

  void read_phases(Place place, JsonValue phases) {
    std::vector<JsonValue> parts;
    for (const std::string& phase : settings_.phases) {
      if (!phases.has(phase)) {
        output_.reject_field("PolyPhasePowerWatts", "lacks " + phase + ", which power.phases names",
                             RejectReason::kMissingField);
        return;
      }
      parts.push_back(phases[phase]["Reading"]);
    }
    send(place, "PolyPhasePowerWatts", parts, {});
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
    return settings_.circuit.empty() ? "" : "/" + std::string{place.id};
  }

  void reject_rivals(std::string_view first, std::string_view second) {
    output_.reject_field("board", quote(device_) + " has two loads, " + quote(first) + " and " +
                                      quote(second) +
                                      "; set power.circuit to make each circuit a board, or "
                                      "power.metric to choose one");
  }

  /// Two mains under one name would pass for one, at half the load.
  bool is_only_main(Place place) {
    const std::string& first =
        output_.memory<CircuitsByBoard>().emplace(device_, place.id).first->second;
    if (first != place.id) {
      reject_rivals(first, place.id);
      return false;
    }
    if (place.id.ends_with('B') || place.id.ends_with('2')) {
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
    if (settings_.circuit.empty() && place.level == kMains && !is_only_main(place)) {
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
