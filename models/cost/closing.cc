#include "models/cost/closing.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "events/job_list.h"
#include "events/limits.h"

namespace fleetpulse::cost {
namespace {

using nlohmann::json;

json rows_of(const Charges& charges, const Grouping& by) {
  Charges grouped;
  add_grouped(charges, by, grouped);
  json rows = json::array();
  for (const auto& [owner, charge] : grouped) {
    rows.push_back(json::array({owner.values, charge.quantities.values, charge.money.values}));
  }
  return rows;
}

/// Values that a later release adds are 0 in an earlier closing.
template <class Value, std::size_t kSize>
void read_values(const json& stored, std::array<Value, kSize>& values) {
  for (std::size_t index = 0; index < std::min(stored.size(), kSize); ++index) {
    stored.at(index).get_to(values[index]);
  }
}

Charges charges_of(const json& rows) {
  Charges charges;
  for (const json& row : rows) {
    Owner owner;
    read_values(row.at(0), owner.values);
    Charge& charge = charges[owner];
    read_values(row.at(1), charge.quantities.values);
    read_values(row.at(2), charge.money.values);
  }
  return charges;
}

/// In ASCII, so that it may be cut at any byte.
std::string line_of(const Closing& closing, bool by_job) {
  const Grouping by = finest_grouping(by_job);
  const Bill& bill = closing.bill;
  json line{{"from_ms", closing.range.from.time_since_epoch().count()},
            {"to_ms", closing.range.to.time_since_epoch().count()},
            {"time_zone", closing.time_zone},
            {"currency", closing.currency},
            {"refunds_infrastructure", closing.refunds_infrastructure},
            {"fleet", closing.fleet}};
  line["held"] = rows_of(bill.held, by);
  line["unheld"] = bill.unheld ? rows_of(*bill.unheld, by) : json();
  line["adjustments"] = json::object();
  for (const auto& [month, charges] : bill.adjustments) {
    line["adjustments"][month] = rows_of(charges, by);
  }
  return line.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

}  // namespace

Grouping finest_grouping(bool by_job) {
  constexpr auto kAll = all_values<Dimension>();
  static_assert(kAll.back() == Dimension::kJob);
  return {kAll.begin(), kAll.end() - (by_job ? 0 : 1)};
}

std::vector<ClosedStatementPart> to_parts(const std::string& month, const Closing& closing) {
  const std::string text = line_of(closing, false) + '\n' + line_of(closing, true);
  const std::string id = fmt::format("{:08x}", hash_of_job(text));
  const auto count = static_cast<std::int64_t>((text.size() + kMaxTextBytes - 1) / kMaxTextBytes);
  std::vector<ClosedStatementPart> parts;
  for (std::size_t from = 0; from < text.size(); from += kMaxTextBytes) {
    parts.push_back(
        {closing.time, month, id, std::ssize(parts), count, text.substr(from, kMaxTextBytes)});
  }
  return parts;
}

std::optional<Closing> parse_closing(std::string_view line) {
  try {
    const json stored = json::parse(line);
    const auto time_at = [&](const char* key) {
      return Time{Duration{stored.at(key).get<std::int64_t>()}};
    };
    Closing closing{.range = {time_at("from_ms"), time_at("to_ms")},
                    .time_zone = stored.at("time_zone"),
                    .currency = stored.at("currency"),
                    .refunds_infrastructure = stored.at("refunds_infrastructure"),
                    .fleet = stored.at("fleet"),
                    .bill = {.held = charges_of(stored.at("held"))}};
    if (const json& unheld = stored.at("unheld"); !unheld.is_null()) {
      closing.bill.unheld = charges_of(unheld);
    }
    for (const auto& entry : stored.at("adjustments").items()) {
      closing.bill.adjustments[entry.key()] = charges_of(entry.value());
    }
    return closing;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace fleetpulse::cost
