#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/job_list.h"

namespace fleetpulse::formats {

class Output;

/// Dates a poll, since neither Slurm's commands nor kubectl print when they ran.
class PollClock {
 public:
  /// For a poll whose first bytes have just been read.
  explicit PollClock(const Output& output);

  /// Notes a time that a row shows to have passed: the poll was made then or later.
  void note_past(std::optional<Time> time) { newest_ = std::max(newest_, time); }
  /// A job's start and its elapsed time date the poll exactly.
  void note_present(Time time) { present_ = std::max(present_, std::optional{time}); }
  /// When a running job reaches its time limit.
  void note_deadline(Time time);

  /// Whether the poll was made just now. Input from a pipe, HTTP or Kafka is taken to be, unless
  /// its rows show otherwise.
  bool is_live() const;
  /// When the poll was made. A file or an old export is dated by the newest time in it, so that
  /// importing it again gives the same events.
  std::optional<Time> time() const;

 private:
  Time seen_;
  bool is_file_;
  std::optional<Time> newest_;
  std::optional<Time> present_;
  std::int64_t overdue_less_timely_ =
      0;  ///< Running jobs past their time limit, less those within.
};

/// Gathers one table or list of a scheduler's jobs into `jobs.listed` events.
class Listing {
 public:
  /// Which of the scheduler's jobs the rows are.
  enum class Extent : std::uint8_t {
    kSome,      ///< Any may be missing.
    kPage,      ///< More follow.
    kFiltered,  ///< All that pass some filter, which is taken to be whatever they have in common.
    kAll,
  };

  /// Where a row is. A command may ask for several partitions, so each is a list of its own.
  struct Place {
    std::string cluster;  ///< Empty for the source's own.
    std::string partition;

    auto operator<=>(const Place&) const = default;
  };

  explicit Listing(std::string_view scheduler) : scheduler_{scheduler} {}

  bool has_rows() const { return common_terms_.has_value(); }

  /// Call this for every row, with or without GPUs. `terms`, made by `term`, are the values that a
  /// filter could have selected the row by.
  void add_row(const Place& place, std::vector<std::string> terms);
  void add_job(const Place& place, ListedJob job);
  static std::string term(std::string_view key, std::string_view value);

  void send(Extent extent, std::optional<Time> time, Output& output) const;

 private:
  std::string filter_of(const Place& place) const;
  void send_in_parts(const std::string& cluster, Time time, const std::string& covers,
                     const std::vector<const ListedJob*>& jobs, Output& output) const;

  std::string_view scheduler_;
  std::map<Place, std::vector<ListedJob>> jobs_;
  std::optional<std::vector<std::string>> common_terms_;  ///< Sorted.
};

}  // namespace fleetpulse::formats
