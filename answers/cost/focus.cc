#include <fmt/format.h>

#include <utility>
#include <vector>

#include "answers/cells.h"
#include "answers/cost/statement_forms.h"
#include "models/cost/periods.h"

namespace fleetpulse::answers {
namespace {

/// FOCUS writes times to the second, in UTC.
std::string focus_time(const std::string& time) {
  return time.substr(0, std::string_view{"2026-03-01T00:00:00"}.size()) + 'Z';
}

class FocusWriter {
 public:
  FocusWriter(const Json& statement, const std::string& issuer)
      : statement_(statement), issuer_(issuer) {}

  Csv write() && {
    if (statement_.at("currency").is_null()) {
      throw std::runtime_error("FOCUS needs a currency; set one in the configuration");
    }
    Json headings = Json::array();
    const Json blank = row_of(Json::object(), false);
    for (const auto& column : blank.items()) {
      headings.push_back(column.key());
    }
    csv_.rows = csv_header(headings.get<std::vector<std::string>>());
    for (const char* const list : {"lines", "adjustments"}) {
      for (const Json& line : statement_.at(list)) {
        add(line);
      }
    }
    if (unpriced_gpu_hours_ != 0) {
      csv_.notes.push_back(number(unpriced_gpu_hours_) +
                           " GPU-hours have no price, and are in no row's cost or quantity");
    }
    return std::move(csv_);
  }

 private:
  void add(const Json& line) {
    unpriced_gpu_hours_ += *figure(line, "/unpriced_gpu_hours");
    if (line.at("cost").is_null()) {
      return;
    }
    csv_.rows += csv_row(row_of(line, false));
    if (figure(line, "/refund").value_or(0) != 0) {
      csv_.rows += csv_row(row_of(line, true));
    }
  }

  /// A correction's charge period is the month that it corrects.
  std::pair<Json, Json> charge_period_of(const Json& line) const {
    const std::optional month =
        cost::month_named(line.value("month", ""), text(statement_.at("time_zone")));
    if (month) {
      return {format_time(month->range.from), format_time(month->range.to)};
    }
    return {focus_time(text(statement_.at("from"))), focus_time(text(statement_.at("to")))};
  }

  Json row_of(const Json& line, bool is_refund) const {
    const auto at = [&](const char* key) { return line.value(key, Json()); };
    const auto amount = [&](const char* key) { return number_in(at(key)).value_or(0); };
    const auto if_usage = [&](const Json& value) { return is_refund ? Json() : value; };
    Json tags = Json::object();
    for (const Json& key : statement_.at("by")) {
      if (const Json name = at(text(key).c_str()); !name.is_null()) {
        tags[text(key)] = name;
      }
    }
    const double cost = is_refund ? -amount("refund") : amount("cost");
    const Json gpu_hours = if_usage(amount("gpu_hours") - amount("unpriced_gpu_hours"));
    const Json account = at("team").is_null() ? Json("unassigned") : at("team");
    const auto [start, end] = charge_period_of(line);
    const auto [billed_from, billed_to] = charge_period_of(Json::object());
    return {{"BilledCost", cost},
            {"BillingAccountId", account},
            {"BillingAccountName", account},
            {"BillingCurrency", statement_.at("currency")},
            {"BillingPeriodEnd", billed_to},
            {"BillingPeriodStart", billed_from},
            {"ChargeCategory", is_refund ? "Credit" : "Usage"},
            {"ChargeClass", line.contains("month") ? Json("Correction") : Json()},
            {"ChargeDescription",
             is_refund ? "GPU time lost to the infrastructure" : "GPU time held by jobs"},
            {"ChargeFrequency", is_refund ? "One-Time" : "Usage-Based"},
            {"ChargePeriodEnd", end},
            {"ChargePeriodStart", start},
            {"ConsumedQuantity", gpu_hours},
            {"ConsumedUnit", if_usage("GPU-Hours")},
            {"ContractedCost", cost},
            {"EffectiveCost", cost},
            {"InvoiceIssuerName", issuer_},
            {"ListCost", cost},
            {"PricingQuantity", gpu_hours},
            {"PricingUnit", if_usage("GPU-Hours")},
            {"ProviderName", issuer_},
            {"PublisherName", issuer_},
            {"ServiceCategory", "Compute"},
            {"ServiceName", "GPU time"},
            {"Tags", tags.empty() ? Json() : Json(tags.dump())},
            {"x_EstimatedEnergyKwh", if_usage(at("energy_kwh"))},
            {"x_IdleCost", if_usage(at("idle_cost"))},
            {"x_LostOtherwiseCost", if_usage(at("lost_otherwise_cost"))},
            {"x_LostToInfrastructureCost", if_usage(at("lost_to_infrastructure_cost"))},
            {"x_ProductiveCost", if_usage(at("productive_cost"))},
            {"x_UnreportedCost", if_usage(at("unreported_cost"))}};
  }

  const Json& statement_;
  const std::string& issuer_;
  double unpriced_gpu_hours_ = 0;
  Csv csv_;
};

}  // namespace

Csv statement_focus(std::string_view statement_json, const std::string& issuer) {
  return read_document(statement_json, [&](const Json& statement) {
    return FocusWriter{statement, issuer}.write();
  });
}

}  // namespace fleetpulse::answers
