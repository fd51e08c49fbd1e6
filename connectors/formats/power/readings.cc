#include "connectors/formats/power/readings.h"

#include <fmt/format.h>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/formats/power/names.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/source_settings.h"

namespace fleetpulse::formats {
namespace {

/// Watts per unit that `name` ends in. A lower-case `mw` may be milliwatts, so it gives nothing.
std::optional<double> unit_in(std::string_view name) {
  const std::string_view unit = split_unit(name).unit;
  return unit == "mw" ? std::nullopt : watts_per(unit);
}

bool is_named_by(const PowerSettings& settings, const Metric& metric) {
  return !settings.field.empty() || settings.metric == quantity_of(metric);
}

std::string_view board_of(const Metric& metric, const PowerSettings& settings) {
  if (!settings.board.empty()) {
    return metric.label(settings.board);
  }
  for (const std::string_view key : {"board", "switchboard"}) {
    if (const std::string_view board = metric.label(key); !board.empty()) {
      return board;
    }
  }
  // Telegraf's Modbus input tags its readings with the name of the device.
  return metric.label("slave_id").empty() && metric.name != "modbus" ? "" : metric.label("name");
}

std::string board_advice(const Metric& metric, const PowerSettings& settings) {
  constexpr std::size_t kMostListed = 12;
  std::string advice =
      settings.board.empty()
          ? "names no board; set power.board to the tag that does"
          : "lacks the tag " + quote(settings.board) + ", which power.board says names the board";
  const std::string tags =
      quoted_list(metric.labels, kMostListed, [](const auto& tag) { return tag.first; });
  return tags.empty() ? advice : advice + ": it has " + tags;
}

}  // namespace

std::string_view quantity_of(const Metric& metric) {
  return is_one_of(metric.field, {"", "value", "gauge"}) ? metric.name : metric.field;
}

void emit_reading(const MeterReading& reading, Output& output) {
  if (!reading.value) {
    output.skip(SkipReason::kNullReading);
  } else if (is_no_data_marker(*reading.value, reading.watts_per_unit)) {
    output.reject_field(
        reading.name,
        fmt::format("{} {}", static_cast<std::int64_t>(*reading.value), kNoDataComplaint));
  } else if (const auto time = output.settle_time(reading.time)) {
    output.emit(Draft{"power.reading", time}
                    .text(Field::kBoard, reading.board)
                    .number(Field::kWatts, rescale(*reading.value, reading.watts_per_unit)));
  } else {
    output.reject_field(reading.name, "has no timestamp, which only a Kafka message can do without",
                        RejectReason::kMissingField);
  }
}

bool is_load(const Metric& metric, const Output& output) {
  const PowerSettings& settings = source_of(output.options()).power;
  if ((!settings.field.empty() && settings.field != quantity_of(metric) &&
       settings.field != metric.field) ||
      (!settings.metric.empty() && settings.metric != metric.name &&
       settings.metric != metric.field)) {
    return false;
  }
  return is_named_by(settings, metric) || names_a_load(quantity_of(metric));
}

bool is_of_a_board(const Metric& metric, const Output& output) {
  const PowerSettings& settings = source_of(output.options()).power;
  return is_named_by(settings, metric) || !board_of(metric, settings).empty();
}

bool read_load(const Metric& metric, Output& output) {
  if (!is_load(metric, output)) {
    return false;
  }
  const PowerSettings& settings = source_of(output.options()).power;
  const std::string_view name = quantity_of(metric);
  const std::string_view board = board_of(metric, settings);
  const auto stated_unit = unit_in(name);
  const auto unit = stated_unit ? stated_unit : settings.watts_per_unit;
  if (!is_of_a_board(metric, output)) {
    // Servers and GPUs report watts too, often on the same topic.
    output.warn(WarningKind::kAssumption,
                quote(name) + " is skipped, since it " + board_advice(metric, settings));
    output.skip(SkipReason::kUnrelatedMetric);
  } else if (board.empty()) {
    output.reject_field(name, board_advice(metric, settings), RejectReason::kMissingField);
  } else if (!is_all_phases(metric.label("phase"))) {
    output.skip(SkipReason::kRepeated);
  } else if (!unit) {
    output.reject_field(name, "does not say its unit; set power.unit to W, kW or MW");
  } else if (unit != settings.watts_per_unit.value_or(*unit)) {
    output.reject_field(name, "names another unit than power.unit does");
  } else {
    emit_reading({board, name, metric.value, *unit, metric.time}, output);
  }
  return true;
}

}  // namespace fleetpulse::formats
