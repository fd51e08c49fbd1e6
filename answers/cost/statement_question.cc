#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "answers/cells.h"
#include "answers/cost/questions.h"
#include "answers/cost/statement.h"
#include "answers/cost/statement_forms.h"
#include "answers/expiry.h"
#include "answers/paging.h"
#include "base/time_zone.h"

namespace fleetpulse::answers {
namespace {

using cost::Dimension;
using cost::Line;
using cost::Money;
using cost::Quantity;

constexpr http::Text kLinesBy{
    "by", "KEY,...",
    "What tells lines apart: any of cluster, team, user, hardware, class and job (default team)"};
constexpr http::Flag kRefundInfrastructure{"refund_infrastructure",
                                           "Credit each line with what faults cost it"};
constexpr http::Text kChargedTeam{"team", "PATH", "Only this team, without those below it"};
constexpr http::Text kChargedUser{"user", "NAME", "Only this user's"};
constexpr http::Text kChargedHardware{"hardware", "NAME", "Only on this hardware"};
constexpr http::Text kChargedClass{"class", "NAME", "Only this class"};
constexpr std::array kOwnerFilters{
    std::pair{Dimension::kTeam, kChargedTeam}, std::pair{Dimension::kUser, kChargedUser},
    std::pair{Dimension::kHardware, kChargedHardware}, std::pair{Dimension::kClass, kChargedClass}};
constexpr http::Integer kMostLines{"limit", "The most lines to list (default all)", {1, 1'000'000}};
constexpr http::RequiredText kMonthToClose{"month", "YYYY-MM", "A month of the site's time zone"};

struct StatementRow {
  cost::Owner owner;
  Line line;
  std::optional<Line> previous;
  std::string month;  ///< Of an adjustment: the one that it corrects.
};

struct StatementAnswer {
  Dateline when;
  std::string month;
  std::string time_zone;
  std::string period;
  cost::Grouping by;
  Statement statement;
  std::vector<StatementRow> lines;
  std::size_t line_count = 0;
  std::vector<StatementRow> adjustments;
  std::vector<StatementRow> unheld;
  StatementRow total;
  Line adjustments_total;
  std::optional<Line> unheld_total;
  std::vector<std::string> notes;
};

/// Filters lines that are already rounded, so that each is as it is in the whole statement.
void keep_chosen_owners(const http::Parameters& given, Statement& statement) {
  for (const auto& [dimension, filter] : kOwnerFilters) {
    const std::optional<std::string> name = filter(given);
    if (!name) {
      continue;
    }
    const auto is_other = [&](const auto& line) { return line.first[dimension] != *name; };
    std::erase_if(statement.lines, is_other);
    for (auto& [month, lines] : statement.adjustments) {
      std::erase_if(lines, is_other);
    }
    if (statement.previous) {
      std::erase_if(*statement.previous, is_other);
    }
  }
}

/// Appends a page of the rows, costliest first, and returns the sum of all of them.
Line add_rows(const cost::Lines& lines, const std::string& month, std::vector<StatementRow>& rows,
              std::size_t offset = 0, std::size_t limit = std::numeric_limits<std::size_t>::max()) {
  struct Ranked {
    std::pair<std::int64_t, double> rank;
    const cost::Lines::value_type* entry = nullptr;
  };
  std::vector<Ranked> ranked;
  Line sum;
  for (const auto& entry : lines) {
    const Line& line = entry.second;
    ranked.push_back(
        {{line.cost_cents(), std::round(line.quantities[Quantity::kGpuHours])}, &entry});
    sum += line;
  }
  std::ranges::stable_sort(ranked, std::greater{}, &Ranked::rank);
  for (std::size_t index = offset; index < ranked.size() && index - offset < limit; ++index) {
    rows.push_back({ranked[index].entry->first, ranked[index].entry->second, std::nullopt, month});
  }
  return sum;
}

void compare_with(const cost::Lines& previous, StatementAnswer& answer) {
  for (StatementRow& row : answer.lines) {
    const auto found = previous.find(row.owner);
    row.previous = found == previous.end() ? Line{} : found->second;
  }
  answer.total.previous.emplace();
  for (const auto& [owner, line] : previous) {
    *answer.total.previous += line;
  }
}

std::vector<std::string> notes_on(const StatementAnswer& answer) {
  std::vector<std::string> notes;
  const auto note_hours = [&](Quantity quantity, std::string_view words) {
    if (const double gpu_hours = answer.total.line.quantities[quantity]; gpu_hours > 0) {
      notes.push_back(fmt::format("{} GPU-hours {}", number(gpu_hours), words));
    }
  };
  const auto note_names = [&](const std::set<std::string>& names, std::string_view words) {
    if (!names.empty()) {
      notes.push_back(fmt::format("{}: {}", words, fmt::join(names, ", ")));
    }
  };
  const Statement& statement = answer.statement;
  if (answer.lines.size() < answer.line_count) {
    notes.push_back(fmt::format("the total is of {}, with {} listed",
                                count_of(static_cast<std::int64_t>(answer.line_count), "line"),
                                answer.lines.size()));
  }
  note_hours(Quantity::kUnpricedGpuHours,
             "have no price, and are in no cost; add [[prices]], and for jobs that name no "
             "hardware the cluster's hardware");
  note_hours(Quantity::kAssumedLostGpuHours,
             "are assumed lost to the infrastructure, by jobs that report no progress");
  note_hours(Quantity::kGpuHoursWithoutTdp, "have no tdp_watts, and are in no energy figure");
  if (answer.total.line.quantities[Quantity::kMeteredGpuHours] > 0) {
    note_hours(Quantity::kMeteredGpuHours,
               "have their energy from samples; any others are at the GPUs' rated power");
  } else if (answer.total.line.quantities[Quantity::kKwh] > 0) {
    notes.emplace_back("energy is an estimate: GPU-hours at the GPUs' rated power, not metered");
  }
  if (!statement.closed_at) {
    note_names(statement.closed_months, "closed, and shown as issued");
  }
  note_names(statement.cut_months, "closed, but only partly in the range, so shown as it is now");
  note_names(statement.unrefunded_months, "closed without refunds, and so shown without");
  note_names(statement.unsized_clusters, "unheld capacity is unknown without a size for");
  if (!answer.adjustments.empty()) {
    notes.emplace_back(
        "the amount due includes adjustments to closed months, which follow its lines");
  }
  return notes;
}

/// "2026-03-01 00:00", in `zone`.
std::string local_minute(Time time, std::string_view zone) {
  return minute_of(format_local_time(time, zone));
}

StatementAnswer answer_statement(const Asking& asking) {
  const std::string& zone = asking.snapshot.site->time_zone;
  const std::optional month = month_of(asking.parameters, zone);
  const cost::Grouping by = grouping_of(asking.parameters);
  const auto read_range = std::ranges::count(by, Dimension::kJob) > 0 && !kFrom(asking.parameters)
                              ? range
                              : range_of_totals;
  const StatementQuery query{known_cluster(asking), month ? month->range : read_range(asking), by,
                             kRefundInfrastructure(asking.parameters)};
  StatementAnswer answer{.when = dateline(asking, query.range),
                         .month = kMonth(asking.parameters).value_or(""),
                         .time_zone = zone,
                         .by = query.by,
                         .statement = draw_up_statement(asking.snapshot, query)};
  answer.period = answer.month.empty() ? local_minute(query.range.from, zone) + " to " +
                                             local_minute(query.range.to, zone)
                                       : answer.month;
  keep_chosen_owners(asking.parameters, answer.statement);
  const Statement& statement = answer.statement;
  answer.line_count = statement.lines.size();
  const auto limit = kMostLines(asking.parameters).value_or(std::ssize(statement.lines));
  answer.total.line = add_rows(statement.lines, "", answer.lines, list_offset(asking.parameters),
                               static_cast<std::size_t>(limit));
  for (const auto& [adjusted, lines] : statement.adjustments) {
    answer.adjustments_total += add_rows(lines, adjusted, answer.adjustments);
  }
  const Line unheld = add_rows(statement.unheld, "", answer.unheld);
  answer.unheld_total =
      json::known_if(statement.unsized_clusters.empty() || !answer.unheld.empty(), unheld);
  if (statement.previous) {
    compare_with(*statement.previous, answer);
  }
  answer.notes = notes_on(answer);
  if (const Time before = expired_before(asking.snapshot, query.cluster);
      query.range.from < before && !statement.closed_at) {
    answer.notes.push_back(
        note_on_expiry(asking.snapshot, before,
                       "GPU samples of that time no longer count towards idle time and energy"));
  }
  return answer;
}

/// Without the floating-point noise that depends on the order of summing.
std::optional<double> to_millionths(std::optional<double> value) {
  return value ? std::optional{std::round(*value * 1e6) / 1e6 + 0.} : std::nullopt;
}

void describe_held_time(json::Object& out, const Line& line) {
  out.field("gpu_hours", *to_millionths(line.quantities[Quantity::kGpuHours]));
  out.field("cost", line.cost(), "Null if none of the time has a price");
  out.field("unpriced_gpu_hours", *to_millionths(line.quantities[Quantity::kUnpricedGpuHours]),
            "Left out of every cost");
}

void describe_charged(json::Object& out, const Line& line) {
  describe_held_time(out, line);
  out.field("productive_cost", line.money(Money::kProductive),
            "This and the next four add up to `cost`. Null if no trainer reported");
  out.field("lost_to_infrastructure_cost", line.money(Money::kLostToInfrastructure),
            "What interruptions by faults and failed nodes wasted");
  out.field("lost_otherwise_cost", line.money(Money::kLostOtherwise),
            "Other interruptions, start-up, checkpoints and shutdown");
  out.field("idle_cost", line.money(Money::kIdle),
            "Held, but paused or stalled, or shown by samples to be idle or hung");
  out.field("unreported_cost", line.money(Money::kUnreported),
            "Of jobs whose trainers say too little to tell");
  out.field("refund", line.money(Money::kRefund), "What `refund_infrastructure` credits");
  out.field("amount_due", line.amount_due(), "`cost` less `refund`");
  out.field("energy_kwh", to_millionths(line.energy_kwh()),
            "Measured where GPUs were sampled, and else GPU-hours at their rated power");
  out.field("metered_gpu_hours", *to_millionths(line.quantities[Quantity::kMeteredGpuHours]),
            "Whose energy was measured");
  out.field("energy_cost", line.money(Money::kElectricity), "Not added to `cost`");
  out.field("co2e_kg", to_millionths(line.co2e_kg()),
            "`energy_kwh` at the configured `co2e_grams_per_kwh`");
}

void describe_compared(json::Object& out, const StatementRow& row) {
  describe_charged(out, row.line);
  const Line before = row.previous.value_or(Line{});
  const bool is_known = row.previous && before.is_priced() && row.line.is_priced();
  const auto cents = static_cast<double>(row.line.cost_cents() - before.cost_cents());
  out.object(
      "change",
      [&](json::Object& change) {
        change.field("gpu_hours",
                     to_millionths(json::known_if(row.previous.has_value(),
                                                  row.line.quantities[Quantity::kGpuHours] -
                                                      before.quantities[Quantity::kGpuHours])));
        change.field("cost", json::known_if(is_known, cents / 100));
        const auto earlier = static_cast<double>(before.cost_cents());
        change.field("cost_ratio",
                     is_known && earlier > 0 ? std::optional{cents / earlier} : std::nullopt);
      },
      "From the period before; null if that is before all history");
}

void describe_owner(json::Object& out, const cost::Owner& owner, const cost::Grouping& by) {
  for (const Dimension dimension : all_values<Dimension>()) {
    out.omitted_unless(std::ranges::count(by, dimension) > 0, [&](json::Object& named) {
      named.field(name_of(dimension), json::or_null(owner[dimension]));
    });
  }
}

void describe_statement(json::Object& out, const StatementAnswer& answer) {
  const auto describe_line = [&](json::Object& line, const StatementRow& row) {
    line.name("StatementLine");
    describe_owner(line, row.owner, answer.by);
    describe_compared(line, row);
  };
  const auto describe_adjustment = [&](json::Object& line, const StatementRow& row) {
    line.name("Adjustment");
    line.field("month", row.month, "The closed month that it corrects");
    describe_owner(line, row.owner, answer.by);
    describe_charged(line, row.line);
  };
  const auto describe_unheld = [](json::Object& line, const StatementRow& row) {
    line.name("UnheldCapacity");
    line.field("cluster", row.owner[Dimension::kCluster]);
    line.field("hardware", json::or_null(row.owner[Dimension::kHardware]));
    describe_held_time(line, row.line);
  };
  Line due = answer.total.line;
  due += answer.adjustments_total;

  out.name("Statement");
  describe_dateline(out, answer.when);
  out.field("month", json::or_null(answer.month));
  out.field("period", answer.period, "The month or range in `time_zone`, for people");
  out.field("time_zone", answer.time_zone);
  out.field("currency", json::or_null(answer.statement.currency));
  out.field("by", answer.by);
  out.field("closed", answer.statement.closed_at.has_value(), "All of it is as it was issued");
  out.field("closed_at", answer.statement.closed_at);
  out.field("lines", answer.lines, describe_line, "Costliest first");
  out.field("line_count", answer.line_count, "With those that `offset` and `limit` leave out");
  out.field("total", answer.total, describe_compared, "The sum of all those lines");
  out.field("adjustments", answer.adjustments, describe_adjustment,
            "What has changed in closed months");
  out.field("adjustments_total", answer.adjustments_total, describe_charged);
  out.field("amount_due", due.amount_due(), "That of `total` and of `adjustments_total`");
  out.field("unheld", answer.unheld, describe_unheld, "Capacity that nobody held, in no line");
  out.field("unheld_total", answer.unheld_total, describe_held_time,
            "Null if no cluster's size is known");
  out.field("notes", answer.notes, "Sentences for people");
}

std::vector<Event> answer_closing(const Asking& asking) {
  const bool refunds = kRefundInfrastructure(asking.parameters);
  const std::optional month = month_of(asking.parameters, asking.snapshot.site->time_zone);
  kMonthToClose(asking.parameters);  // Throws if there is no month.
  if (asking.snapshot.clusters.empty()) {
    throw http::Problem(http::kNotFound, "there are no events yet, so there is nothing to close");
  }
  // A closing cannot be undone, and a month without prices most likely lacks its configuration.
  const Statement draft = draw_up_statement(
      asking.snapshot, {known_cluster(asking), month->range, {Dimension::kCluster}});
  if (!draft.closed_at && !draft.lines.empty() &&
      std::ranges::none_of(draft.lines,
                           [](const auto& each) { return each.second.cost().has_value(); })) {
    throw http::Problem(http::kBadRequest,
                        fmt::format("no GPU time in {} has a price, so it is not closed; use the "
                                    "configuration that has the prices",
                                    month->name),
                        "month");
  }
  return closing_events(asking.snapshot,
                        {.cluster = known_cluster(asking), .refunds_infrastructure = refunds},
                        *month);
}

void describe_closing_event(json::Object& out, const Event& event) {
  const auto* const held = std::get_if<ClosedStatementPart>(&event.body);
  const ClosedStatementPart part = held != nullptr ? *held : ClosedStatementPart{};
  out.field("type", std::string_view{"statement.closed"});
  out.field("time", part.time);
  out.field("cluster", event.cluster);
  out.field("statement_month", part.month);
  out.field("id", part.id);
  out.field("statement_part", part.part);
  out.field("statement_parts", part.parts);
  out.field("statement_text", part.text);
}

void describe_closing(json::Object& out, const std::vector<Event>& events) {
  out.field("events", events, describe_closing_event, "Empty if the month is closed already");
}

}  // namespace

cost::Grouping grouping_of(const http::Parameters& given) {
  cost::Grouping by;
  const std::string names = kLinesBy(given).value_or("team");
  const std::vector<std::string> keys = absl::StrSplit(names, ',');
  for (const std::string& key : keys) {
    const std::optional dimension = from_name<Dimension>(trim(key));
    if (!dimension) {
      throw http::unknown_value(kLinesBy.name, key, kNames<Dimension>);
    }
    if (std::ranges::count(by, *dimension) == 0) {
      by.push_back(*dimension);
    }
  }
  for (const auto& [dimension, filter] : kOwnerFilters) {
    if (filter(given) && std::ranges::count(by, dimension) == 0) {
      by.insert(by.begin(), dimension);
    }
  }
  // Jobs are named within their cluster.
  if (std::ranges::count(by, Dimension::kJob) > std::ranges::count(by, Dimension::kCluster)) {
    by.insert(by.begin(), Dimension::kCluster);
  }
  return by;
}

Question statement_question() {
  return {.name = "get_statement",
          .path = "/v1/statement",
          .command = "statement",
          .summary = "Show what GPU time cost each team, and how much of it was wasted",
          .parameters = {kMonth, kFrom, kTo, kOnlyCluster, kLinesBy, kChargedTeam, kChargedUser,
                         kChargedHardware, kChargedClass, kRefundInfrastructure, kMostLines,
                         kListOffset},
          .answer = {answer_statement, describe_statement},
          .tables = statement_tables};
}

Question closing_question() {
  return {.name = "get_closing",
          .path = "/v1/statement/closing",
          .summary = "Draft the events that close a month, which take effect once they are sent",
          .parameters = {kMonthToClose, kOnlyCluster, kRefundInfrastructure},
          .answer = {answer_closing, describe_closing}};
}

}  // namespace fleetpulse::answers
