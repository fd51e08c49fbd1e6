#include "answers/cost/statement.h"

#include <fmt/format.h>

#include <algorithm>

#include "answers/cost/bills.h"
#include "answers/expiry.h"
#include "answers/goodput/ledgers.h"
#include "answers/reliability/node_records.h"
#include "base/http/problem.h"

namespace fleetpulse::answers {
namespace {

using cost::Bill;
using cost::Charges;
using cost::Month;

/// One cluster's bills, month by month.
class Biller {
 public:
  Biller(const state::Snapshot& snapshot, const std::string& cluster, const Closings& closings,
         const StatementQuery& query)
      : snapshot_(snapshot), cluster_(cluster), closings_(closings), query_(query) {
    if (snapshot.clusters.contains(cluster)) {
      supply_ = load_supply(snapshot, cluster, load_nodes(snapshot, cluster));
    }
  }

  /// Null if the month is open.
  const cost::Closing* closing_of(const Month& month) const {
    const auto found = closings_.find(month.name);
    if (found != closings_.end() && found->second.range != month.range) {
      throw http::Problem(
          http::kBadRequest,
          fmt::format("{} was closed in the time zone {}, and cannot be read in {}", month.name,
                      found->second.time_zone, snapshot_.site->time_zone));
    }
    return found == closings_.end() ? nullptr : &found->second;
  }

  /// Null unless `range` holds the whole month, and that is closed.
  const cost::Closing* issued(const Month& month, TimeRange range) const {
    const cost::Closing* const closing = closing_of(month);
    return reliability::overlap(month.range, range) == month.range ? closing : nullptr;
  }

  /// A bill for each month's part of `range`. Only those as issued have their adjustments.
  std::vector<Bill> bills(std::span<const Month> months, TimeRange range) const {
    std::vector<TimeRange> open_parts;
    for (const Month& month : months) {
      if (issued(month, range) == nullptr) {
        open_parts.push_back(reliability::overlap(month.range, range));
      }
    }
    std::vector<Bill> open = read_bills(snapshot_, cluster_, open_parts, query_.by, supply_);
    std::vector<Bill> all;
    auto next_open = open.begin();
    for (const Month& month : months) {
      const cost::Closing* const closing = issued(month, range);
      all.push_back(closing != nullptr ? Bill{closing->bill} : std::move(*next_open++));
      if (closing == nullptr && query_.refunds_infrastructure) {
        cost::refund_infrastructure(all.back().held);
      }
    }
    return all;
  }

  /// What has changed in the closed months that lead up to `open`, and has not been issued since.
  /// A month is final once any of it has expired.
  std::map<std::string, Charges> adjustments_due(const Month& open) const {
    const Site& site = *snapshot_.site;
    const Time expired = expired_before(snapshot_, cluster_);
    std::vector<Month> months;
    std::vector<TimeRange> ranges;
    for (Month month = open;;) {
      month = cost::month_around(month.range.from - Duration{1}, site.time_zone);
      const cost::Closing* const closing = closing_of(month);
      if (closing == nullptr || month.range.from < expired ||
          (!closing->currency.empty() && closing->currency != site.currency)) {
        break;
      }
      months.insert(months.begin(), month);
      ranges.insert(ranges.begin(), month.range);
    }
    std::vector<Bill> now = read_bills(snapshot_, cluster_, ranges, query_.by);
    std::map<std::string, Charges> due;
    for (std::size_t index = 0; index < months.size(); ++index) {
      due[months[index].name] = change_since_issued(months[index].name, std::move(now[index].held));
    }
    std::erase_if(due, [](const auto& entry) { return entry.second.empty(); });
    return due;
  }

 private:
  Charges change_since_issued(const std::string& month, Charges now) const {
    const cost::Closing& closing = closings_.at(month);
    if (closing.refunds_infrastructure) {
      cost::refund_infrastructure(now);
    }
    cost::add_grouped(closing.bill.held, query_.by, now, -1);
    for (const auto& [name, later] : closings_) {
      if (const auto made = later.bill.adjustments.find(month);
          made != later.bill.adjustments.end()) {
        cost::add_grouped(made->second, query_.by, now, -1);
      }
    }
    cost::drop_negligible(now);
    return now;
  }

  const state::Snapshot& snapshot_;
  const std::string& cluster_;
  const Closings& closings_;
  const StatementQuery& query_;
  std::optional<cost::Supply> supply_;
};

void add_rounded(const Charges& charges, cost::Lines& lines) {
  cost::Lines rounded = cost::to_lines(charges);
  if (lines.empty()) {
    lines = std::move(rounded);
    return;
  }
  for (const auto& [owner, line] : rounded) {
    lines[owner] += line;
  }
}

/// Adds up the clusters' bills for one range.
class StatementBuilder {
 public:
  /// Nothing was charged outside `history`.
  StatementBuilder(const Site& site, const StatementQuery& query, TimeRange range,
                   TimeRange history)
      : site_(site),
        query_(query),
        range_(range),
        months_(cost::months_of(reliability::overlap(range, history), site.time_zone)),
        sums_(months_.size()),
        is_all_closed_(history.from <= range.from && range.to <= history.to) {}

  void add(const std::string& cluster, const Biller& biller, bool with_adjustments) {
    std::vector<Bill> bills = biller.bills(months_, range_);
    for (std::size_t index = 0; index < months_.size(); ++index) {
      const Month& month = months_[index];
      Bill& bill = bills[index];
      const bool is_closed = biller.closing_of(month) != nullptr;
      note(month, biller.issued(month, range_), is_closed);
      if (with_adjustments && !is_closed && range_.contains(month.range.from)) {
        bill.adjustments = biller.adjustments_due(month);
        // A month that the range cuts is shown as it stands now, with its changes in it.
        for (const std::string& cut : statement_.cut_months) {
          bill.adjustments.erase(cut);
        }
      }
      add_bill(cluster, bill, sums_[index]);
    }
  }

  const std::set<std::string>& currencies() const { return currencies_; }

  Statement finish() && {
    for (const Bill& sum : sums_) {
      add_rounded(sum.held, statement_.lines);
      add_rounded(sum.unheld.value_or(Charges{}), statement_.unheld);
      for (auto [month, charges] : sum.adjustments) {
        cost::drop_negligible(charges);
        if (!charges.empty()) {
          add_rounded(charges, statement_.adjustments[month]);
        }
      }
    }
    statement_.currency = currencies_.empty() ? site_.currency : *currencies_.begin();
    statement_.closed_at = is_all_closed_ ? statement_.closed_at : std::nullopt;
    return std::move(statement_);
  }

 private:
  void note(const Month& month, const cost::Closing* issued, bool is_closed) {
    if (const std::string& currency = issued != nullptr ? issued->currency : site_.currency;
        !currency.empty()) {
      currencies_.insert(currency);
    }
    if (issued == nullptr) {
      is_all_closed_ = false;
      if (is_closed) {
        statement_.cut_months.insert(month.name);
      }
      return;
    }
    statement_.closed_months.insert(month.name);
    statement_.closed_at = std::max(statement_.closed_at, std::optional{issued->time});
    if (query_.refunds_infrastructure && !issued->refunds_infrastructure) {
      statement_.unrefunded_months.insert(month.name);
    }
  }

  void add_bill(const std::string& cluster, const Bill& bill, Bill& sum) {
    cost::add_grouped(bill.held, query_.by, sum.held);
    for (const auto& [month, charges] : bill.adjustments) {
      cost::add_grouped(charges, query_.by, sum.adjustments[month]);
    }
    if (bill.unheld) {
      cost::add_grouped(*bill.unheld, cost::finest_grouping(false),
                        sum.unheld ? *sum.unheld : sum.unheld.emplace());
    } else {
      statement_.unsized_clusters.insert(cluster);
    }
  }

  const Site& site_;
  const StatementQuery& query_;
  const TimeRange range_;
  const std::vector<Month> months_;
  std::vector<Bill> sums_;  // For each month, of all clusters.
  bool is_all_closed_;
  std::set<std::string> currencies_;
  Statement statement_;
};

/// Whole months that hold every event and closing, and the month after each closing.
TimeRange billed_history(const state::Snapshot& snapshot,
                         const std::map<std::string, Closings>& closings) {
  const std::string& zone = snapshot.site->time_zone;
  TimeRange history{kDistantFuture, kDistantPast};
  const auto include = [&](Time first, Time last) {
    history.from = std::min(history.from, cost::month_around(first, zone).range.from);
    history.to = std::max(history.to, cost::month_around(last, zone).range.to);
  };
  for (const auto& [cluster, by_month] : closings) {
    if (snapshot.clusters.contains(cluster)) {
      const TimeRange stored = stored_hours(snapshot, cluster);
      include(stored.from, stored.to);
    }
    for (const auto& [name, closing] : by_month) {
      if (const std::optional month = cost::month_named(name, zone)) {
        include(month->range.from, month->range.to);
      }
    }
  }
  return history;
}

}  // namespace

Statement draw_up_statement(const state::Snapshot& snapshot, const StatementQuery& query) {
  const Site& site = *snapshot.site;
  const bool is_by_job = std::ranges::count(query.by, cost::Dimension::kJob) > 0;
  const std::map closings = load_closings(snapshot, query.cluster, is_by_job);
  const TimeRange history = billed_history(snapshot, closings);
  const TimeRange before = cost::period_before(query.range, site.time_zone);
  StatementBuilder current{site, query, query.range, history};
  StatementBuilder previous{site, query, before, history};
  const bool is_before_kept = is_by_job ? before.from >= expired_before(snapshot, query.cluster)
                                        : !day_cut_by(snapshot, query.cluster, before);
  bool was_watched_before = false;
  for (const auto& [cluster, by_month] : closings) {
    const Biller biller{snapshot, cluster, by_month, query};
    current.add(cluster, biller, /*with_adjustments=*/true);
    if (!is_before_kept) {
      continue;
    }
    previous.add(cluster, biller, /*with_adjustments=*/false);
    was_watched_before = was_watched_before || (snapshot.clusters.contains(cluster) &&
                                                watched_time(snapshot, cluster).from < before.to);
  }
  if (current.currencies().size() > 1) {
    throw http::Problem(http::kBadRequest,
                        fmt::format("the range has months in {}; ask for them apart",
                                    fmt::join(current.currencies(), " and ")));
  }
  const bool is_comparable = std::ranges::includes(current.currencies(), previous.currencies());
  Statement statement = std::move(current).finish();
  if (was_watched_before && is_comparable) {
    statement.previous = std::move(previous).finish().lines;
  }
  return statement;
}

std::vector<Event> closing_events(const state::Snapshot& snapshot, const StatementQuery& query,
                                  const Month& month) {
  const StatementQuery by_job{query.cluster, month.range, cost::finest_grouping(true),
                              query.refunds_infrastructure};
  const std::map closings = load_closings(snapshot, query.cluster, /*by_job=*/true);
  cost::Closing closing{snapshot.now, month.range, snapshot.site->time_zone,
                        snapshot.site->currency, query.refunds_infrastructure};
  if (!query.cluster) {
    for (const auto& [cluster, by_month] : closings) {
      closing.fleet.push_back(cluster);
    }
  }
  std::vector<Event> events;
  for (const auto& [cluster, by_month] : closings) {
    const Biller biller{snapshot, cluster, by_month, by_job};
    if (biller.closing_of(month) == nullptr) {
      closing.bill = std::move(biller.bills({&month, 1}, month.range).front());
      closing.bill.adjustments = biller.adjustments_due(month);
      for (ClosedStatementPart& part : cost::to_parts(month.name, closing)) {
        events.push_back({cluster, std::move(part)});
      }
    }
  }
  return events;
}

}  // namespace fleetpulse::answers
