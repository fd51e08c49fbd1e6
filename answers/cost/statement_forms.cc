#include "answers/cost/statement_forms.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "answers/cells.h"

namespace fleetpulse::answers {
namespace {

using Cells = std::vector<std::string>;

/// A table that can be drawn as text or as HTML. Its first `names` columns are not figures.
struct Sheet {
  std::string title;
  std::size_t names = 0;
  Cells header;
  std::vector<Cells> rows;
  bool ends_in_total = false;
};

struct SheetColumn {
  const char* heading;
  const char* pointer;
  std::string (*format)(std::optional<double>);
};

std::string signed_percent(std::optional<double> ratio) {
  return (ratio > 0. ? "+" : "") + percent(ratio);
}

/// A row for each of `items`, and one for a `total` that is not null.
Sheet sheet_of(std::string title, const Cells& keys, const std::vector<SheetColumn>& columns,
               const Json& items, const Json& total) {
  Sheet sheet{std::move(title), keys.size(), keys};
  for (const SheetColumn& column : columns) {
    sheet.header.emplace_back(column.heading);
  }
  const auto add = [&](Cells row, const Json& item) {
    row.resize(keys.size());
    for (const SheetColumn& column : columns) {
      row.push_back(column.format(figure(item, column.pointer)));
    }
    sheet.rows.push_back(std::move(row));
  };
  for (const Json& item : items) {
    Cells row;
    for (const std::string& key : keys) {
      row.push_back(text(item.at(key)));
    }
    add(std::move(row), item);
  }
  sheet.ends_in_total = items.size() > 1 && !total.is_null();
  if (sheet.ends_in_total) {
    add({"total"}, total);
  }
  return sheet;
}

std::vector<Sheet> sheets_of(const Json& statement) {
  const Json& total = statement.at("total");
  const Json& adjusted = statement.at("adjustments_total");
  const std::vector<SheetColumn> held{{"GPU-hours", "/gpu_hours", number},
                                      {"cost", "/cost", money}};
  std::vector<SheetColumn> billed = held;
  if (figure(total, "/unpriced_gpu_hours") > 0.) {
    billed.push_back({"unpriced hours", "/unpriced_gpu_hours", number});
  }
  if (figure(total, "/refund") > 0. || figure(adjusted, "/refund").value_or(0) != 0) {
    billed.insert(billed.end(), {{"refund", "/refund", money}, {"due", "/amount_due", money}});
  }
  std::vector<SheetColumn> charged = billed;
  charged.insert(charged.end(),
                 {{"change", "/change/cost_ratio", signed_percent},
                  {figure(total, "/metered_gpu_hours") > 0. ? "kWh" : "kWh, estimated",
                   "/energy_kwh", number}});
  for (const SheetColumn column : {SheetColumn{"electricity", "/energy_cost", money},
                                   SheetColumn{"kg CO2e", "/co2e_kg", number}}) {
    if (figure(total, column.pointer)) {
      charged.push_back(column);
    }
  }
  const Cells keys = statement.at("by");
  Cells month_and_keys = keys;
  month_and_keys.insert(month_and_keys.begin(), "month");
  std::vector<Sheet> sheets{
      sheet_of("Charges", keys, charged, statement.at("lines"), total),
      sheet_of("Where the money went", keys,
               {{"productive", "/productive_cost", money},
                {"lost to infrastructure", "/lost_to_infrastructure_cost", money},
                {"lost otherwise", "/lost_otherwise_cost", money},
                {"idle", "/idle_cost", money},
                {"unreported", "/unreported_cost", money}},
               figure(total, "/cost") ? statement.at("lines") : Json::array(), total),
      sheet_of("Adjustments to closed months", month_and_keys, billed, statement.at("adjustments"),
               adjusted),
      sheet_of("Capacity that nobody held, which is not charged", {"cluster", "hardware"}, held,
               statement.at("unheld"), statement.at("unheld_total"))};
  std::erase_if(sheets, [](const Sheet& sheet) { return sheet.rows.empty(); });
  return sheets;
}

std::string title_of(const Json& statement) {
  return fmt::format("Statement for {} ({})", text(statement.at("period")),
                     text(statement.at("time_zone")));
}

std::string status_of(const Json& statement) {
  const Json& currency = statement.at("currency");
  const Json& closed_at = statement.at("closed_at");
  return fmt::format("Amount due {}{}; {} UTC", money(figure(statement, "/amount_due")),
                     currency.is_null() ? "" : ' ' + text(currency),
                     closed_at.is_null() ? "open, as of " + minute_of(statement.at("as_of"))
                                         : "closed " + minute_of(closed_at));
}

constexpr const char* kNoStatement = "There are no events yet.";

std::string statement_as_text(const Json& statement) {
  if (statement.at("as_of").is_null()) {
    return join_sections({}, kNoStatement);
  }
  Cells sections{printable(title_of(statement)) + '\n' + printable(status_of(statement)) + '\n'};
  for (const Sheet& sheet : sheets_of(statement)) {
    Table table{std::string(sheet.names, 'l') + std::string(sheet.header.size() - sheet.names, 'r'),
                sheet.header};
    for (const Cells& row : sheet.rows) {
      table.add(row);
    }
    sections.push_back(sheet.title + '\n' + table.to_string());
  }
  sections.push_back(note_lines(statement.at("notes")));
  return join_sections(sections, "");
}

std::string escaped_for_html(const std::string& words) {
  return absl::StrReplaceAll(printable(words), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string html_row(const Cells& cells, std::size_t names, std::string_view tag) {
  std::string row = "<tr>";
  for (std::size_t column = 0; column < cells.size(); ++column) {
    row += fmt::format("<{0}{1}>{2}</{0}>", tag, column < names ? " class=\"name\"" : "",
                       escaped_for_html(cells[column]));
  }
  return row + "</tr>\n";
}

constexpr std::string_view kStatementHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { width: fit-content; max-width: calc(100% - 2rem); margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.1rem; margin: 2rem 0 0.5rem; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.75rem; text-align: right; border-bottom: 1px solid #8884; }
.name { text-align: left; }
.totalled tr:last-child { font-weight: 600; }
</style>
)";

std::string statement_as_html(const Json& statement) {
  const bool has_events = !statement.at("as_of").is_null();
  std::string page =
      fmt::format("{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>{2}</p>\n", kStatementHead,
                  escaped_for_html(title_of(statement)),
                  escaped_for_html(has_events ? status_of(statement) : kNoStatement));
  for (const Sheet& sheet : sheets_of(statement)) {
    page += fmt::format("<section><h2>{}</h2>\n<table{}>\n{}", sheet.title,
                        sheet.ends_in_total ? " class=\"totalled\"" : "",
                        html_row(sheet.header, sheet.names, "th"));
    for (const Cells& row : sheet.rows) {
      page += html_row(row, sheet.names, "td");
    }
    page += "</table></section>\n";
  }
  for (const Json& note : statement.at("notes")) {
    page += fmt::format("<p><small>Note: {}.</small></p>\n", escaped_for_html(note));
  }
  return page + "</html>\n";
}

}  // namespace

std::string money(std::optional<double> amount) {
  if (!amount) {
    return std::string(kUnknown);
  }
  std::string digits = fmt::format("{:.2f}", std::abs(*amount));
  for (std::size_t end = digits.size() - 3; end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return *amount < 0 ? "-" + digits : digits;
}

std::string statement_tables(std::string_view statement_json) {
  return read_document(statement_json, statement_as_text);
}

std::string statement_page(std::string_view statement_json) {
  return read_document(statement_json, statement_as_html);
}

Csv statement_csv(std::string_view statement_json, const json::Shape& shape) {
  return read_document(statement_json, [&](Json statement) {
    Json& lines = statement.at("lines");
    for (Json& line : lines) {
      line["adjusts_month"] = nullptr;
    }
    for (Json adjustment : statement.at("adjustments")) {
      adjustment["adjusts_month"] = text(adjustment.at("month"));
      adjustment.erase("month");
      lines.push_back(std::move(adjustment));
    }
    return table_csv(statement.dump(), shape, "lines");
  });
}

}  // namespace fleetpulse::answers
