#include "connectors/formats/slurm/poll.h"

#include <algorithm>
#include <set>
#include <utility>

#include "events/limits.h"

namespace fleetpulse::formats {
namespace {

using Extent = Listing::Extent;

constexpr Duration kLongestWithoutLimit = 30 * kDay;

std::vector<std::string> terms_of(const SlurmJob& job, std::optional<ListedState> state) {
  std::vector<std::string> terms{Listing::term("user", job.user),
                                 Listing::term("account", job.account),
                                 Listing::term("qos", job.qos)};
  if (state != ListedState::kRunning) {
    terms.push_back(Listing::term("state", state ? "waiting" : "ended"));
  }
  return terms;
}

}  // namespace

void SlurmPoll::begin_table(Format command, std::string_view cluster, bool may_be_whole) {
  end_table();
  if (std::ranges::any_of(tables_, [&](const Table& table) {
        return table.command == command && table.cluster == cluster;
      })) {
    send();
  }
  if (tables_.empty()) {
    clock_.emplace(output_);
  }
  tables_.push_back({command, std::string{cluster}, may_be_whole, output_.rejections(),
                     std::exchange(next_date_, {})});
}

void SlurmPoll::add(const SlurmJob& job, std::optional<ListedState> state) {
  if (next_date_) {  // Rows with no header of their own.
    Table& last = tables_.back();
    last.may_be_whole = false;
    begin_table(last.command, std::string{last.cluster}, /*may_be_whole=*/false);
  }
  Table& table = tables_.back();
  const Listing::Place place{std::string{job.cluster}, std::string{job.partition}};
  if (table.may_be_whole) {
    table.listing.add_row(place, terms_of(job, state));
  }
  if (!state || !(job.allocated.has_any() || job.requested.has_any())) {
    return;
  }
  Time deadline = kDistantFuture;
  if (state == ListedState::kRunning && job.start) {
    const bool has_limit = job.time_limit_s > 0 && job.time_limit_s < to_seconds(kMaxSpan);
    deadline = *job.start + (has_limit ? from_seconds(*job.time_limit_s) : kLongestWithoutLimit);
    if (has_limit) {
      clock_->note_deadline(deadline);
    }
  }
  const std::string_view reason = state == ListedState::kWaiting ? job.wait_reason : "";
  table.rows.push_back(
      {place, {job.id, *state, "", std::string{reason}, job.expected_start}, deadline});
}

void SlurmPoll::finish(bool was_cut_short) {
  end_table();
  if (was_cut_short && !tables_.empty()) {
    tables_.back().may_be_whole = false;
  }
  send();
}

void SlurmPoll::end_table() {
  if (!tables_.empty() && output_.rejections() > tables_.back().rejections_before) {
    tables_.back().may_be_whole = false;
  }
}

void SlurmPoll::send() {
  std::vector<Table> tables = std::exchange(tables_, {});
  std::set<Format> commands;
  std::set<std::string> in_queue;
  std::optional<Time> first_date;
  bool has_whole_queue = false;
  for (const Table& table : tables) {
    commands.insert(table.command);
    first_date = first_date ? first_date : table.date;
    if (table.command == Format::kSqueue) {
      has_whole_queue = table.may_be_whole;
      for (const Row& row : table.rows) {
        in_queue.insert(row.job.job);
      }
    }
  }
  last_date_ = first_date ? first_date : last_date_;
  // The collector runs all three commands, and filters none of them. On a Kafka topic,
  // anything less may be one of several messages that a table was split into.
  const bool is_whole_poll = commands.size() == 3 && has_whole_queue;
  const Extent of_queue = is_whole_poll              ? Extent::kAll
                          : output_.options().record ? Extent::kSome
                                                     : Extent::kFiltered;

  for (Table& table : tables) {
    last_date_ = table.date ? table.date : last_date_;
    const std::optional<Time> time = last_date_ ? last_date_ : clock_->time();
    // Slurm's database keeps a job RUNNING for ever if it missed the end, while squeue drops it.
    std::erase_if(table.rows, [&](const Row& row) {
      const bool is_runaway = is_whole_poll && row.deadline < time;
      return table.command != Format::kSqueue && (is_runaway || in_queue.contains(row.job.job));
    });
    table.send(of_queue, time, output_);
  }
}

void SlurmPoll::Table::send(Extent if_whole, std::optional<Time> time, Output& output) {
  for (Row& row : rows) {
    listing.add_job(row.place, std::move(row.job));
  }
  if (may_be_whole && !listing.has_rows() && !cluster.empty()) {
    listing.add_row({cluster}, {Listing::term("state", "ended")});
  }
  listing.send(may_be_whole ? if_whole : Extent::kSome, time, output);
}

}  // namespace fleetpulse::formats
