#include "models/power/profile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string_view>
#include <utility>

#include "models/power/balance.h"
#include "models/power/topology.h"

namespace fleetpulse::power {
namespace {

/// A reading is held at least this long: the interval of a utility's meter, the slowest in common
/// use.
constexpr Duration kLeastHold = 15 * kMinute;
constexpr std::int64_t kDefaultPoints = 200;
constexpr std::array kRoundSteps{kMinute, 5 * kMinute, 15 * kMinute, kHour, 6 * kHour};

Duration step_for(Duration span, std::optional<Duration> wanted) {
  const auto least_step = [&](std::int64_t points, Duration unit) {
    // Leave one point spare, since steps are aligned to the clock and not to the range.
    return (span / (points - 1) + unit - Duration{1}) / unit * unit;
  };
  if (wanted) {
    return std::max(*wanted, least_step(kMaxHistoryPoints, kMinute));
  }
  const auto* const round_step =
      std::ranges::lower_bound(kRoundSteps, least_step(kDefaultPoints, kMinute));
  return round_step != kRoundSteps.end() ? *round_step : least_step(kDefaultPoints, kDay);
}

double size_of(const Movement& movement) {
  return std::max(movement.swing_watts(), std::abs(movement.ramp_watts_per_minute.value_or(0)));
}

void add_to_sum(Movement& sum, const Movement& board) {
  sum.low_watts += board.low_watts;
  sum.high_watts += board.high_watts;
  sum.since = std::min(sum.since, board.since);
  if (board.ramp_watts_per_minute) {
    sum.ramp_watts_per_minute =
        sum.ramp_watts_per_minute.value_or(0) + *board.ramp_watts_per_minute;
  }
}

/// Where the 99th percentile of `count` values stands, counting from the greatest as 1.
std::size_t p99_place(std::size_t count) {
  return count / 100 + 1;
}

void keep_greater(std::optional<double>& kept, double value) {
  kept = std::max(kept.value_or(value), value);
}

/// Builds the profile of one load from its minutes. For the P99 it keeps the greatest 2% at most.
class LoadAccumulator {
 public:
  LoadAccumulator(std::size_t most_minutes, std::size_t steps)
      : loads_needed_{p99_place(most_minutes)} {
    profile_.history.resize(steps);
  }

  void add(const Movement& minute, std::size_t step);
  LoadProfile finish() &&;

 private:
  /// Drops all but the `count` greatest loads, and returns the least of those.
  double keep_greatest(std::size_t count);

  LoadProfile profile_;
  std::size_t loads_needed_;
  std::vector<double> greatest_loads_;
  std::optional<double> least_kept_;
};

void LoadAccumulator::add(const Movement& minute, std::size_t step) {
  profile_.measured += kMinute;
  keep_greater(profile_.peak_watts, minute.high_watts);
  keep_greater(profile_.max_swing_watts, minute.swing_watts());
  keep_greater(profile_.max_swing_ratio,
               minute.high_watts > 0 ? minute.swing_watts() / minute.high_watts : 0);
  if (const auto ramp = minute.ramp_watts_per_minute) {
    keep_greater(profile_.max_rise_watts_per_minute, std::max(0.0, *ramp));
    keep_greater(profile_.max_fall_watts_per_minute, std::max(0.0, -*ramp));
  }

  std::optional<Band>& band = profile_.history[step];
  band = band ? Band{std::min(band->low_watts, minute.low_watts),
                     std::max(band->high_watts, minute.high_watts)}
              : Band{minute.low_watts, minute.high_watts};

  if (minute.high_watts > least_kept_) {
    greatest_loads_.push_back(minute.high_watts);
    if (greatest_loads_.size() == 2 * loads_needed_) {
      least_kept_ = keep_greatest(loads_needed_);
    }
  }
}

LoadProfile LoadAccumulator::finish() && {
  if (const auto minutes = static_cast<std::size_t>(profile_.measured / kMinute); minutes > 0) {
    profile_.p99_watts = keep_greatest(p99_place(minutes));
  }
  return std::move(profile_);
}

double LoadAccumulator::keep_greatest(std::size_t count) {
  const auto last = greatest_loads_.begin() + static_cast<std::ptrdiff_t>(count - 1);
  std::ranges::nth_element(greatest_loads_, last, std::greater{});
  greatest_loads_.resize(count);
  return greatest_loads_.back();
}

/// The largest movements offered, but only one of each load in an hour, so that a single
/// disturbance does not fill the list.
class LargestTransients {
 public:
  explicit LargestTransients(std::size_t count) : count_{count} {}

  void offer(const std::string* board, Time minute, const Movement& movement) {
    const double size = size_of(movement);
    if (count_ == 0 || size <= (list_.size() < count_ ? 0 : size_of(list_.back().movement))) {
      return;
    }
    Transient transient{.board = board != nullptr ? std::optional(*board) : std::nullopt,
                        .minute = minute,
                        .movement = movement};
    const auto same_hour = std::ranges::find_if(list_, [&](const Transient& kept) {
      return floor_to(kept.minute, kHour) == floor_to(minute, kHour) &&
             kept.board == transient.board;
    });
    if (same_hour != list_.end()) {
      if (size_of(same_hour->movement) >= size) {
        return;
      }
      list_.erase(same_hour);
    }
    const auto place = std::ranges::find_if(
        list_, [&](const Transient& kept) { return size_of(kept.movement) < size; });
    list_.insert(place, std::move(transient));
    list_.resize(std::min(list_.size(), count_));
  }

  const std::vector<Transient>& list() const { return list_; }

 private:
  std::size_t count_;
  std::vector<Transient> list_;
};

class Profiler {
 public:
  Profiler(const Stranding& power, const ClusterSpec& cluster, Duration hold, TimeRange span,
           const ProfileOptions& options)
      : hold_{hold},
        profile_{.step = step_for(span.to - span.from, options.step)},
        total_{start_history(span)},
        cluster_transients_{options.transients},
        board_transients_{options.transients} {
    std::vector<std::string_view> names;
    for (const BoardLoad& board : power.boards) {
      names.emplace_back(board.board);
      boards_.push_back({.name = board.board,
                         .meter = {board_spec(cluster, board.board), hold},
                         .accumulator = total_,
                         .lists_transients = options.board.value_or(board.board) == board.board,
                         .has_failed_meter = board.has_failed_meter()});
    }
    parents_ = names.empty() ? parents_ : power.hierarchy->nest(names);
    is_nested_ = std::ranges::any_of(parents_, [](auto parent) { return parent.has_value(); });
  }

  void add(TimeRange batch, const ReadingSource& read) {
    const Time from = batch.from == read_until_ ? batch.from : batch.from - hold_;
    for (Board& board : boards_) {
      board.meter.feed(read(board.name, {from, batch.to}));
    }
    for (Time minute = batch.from; minute < batch.to; minute += kMinute) {
      add_minute(minute);
    }
    read_until_ = batch.to;
  }

  Profile finish() && {
    for (Board& board : boards_) {
      profile_.boards.push_back(
          {std::move(board.accumulator).finish(), board.tightest, board.overloaded});
    }
    profile_.total = std::move(total_).finish();
    profile_.transients = cluster_transients_.list();
    std::ranges::copy(board_transients_.list(), std::back_inserter(profile_.transients));
    return std::move(profile_);
  }

 private:
  struct Board {
    std::string name;
    AlignedMeter meter;
    LoadAccumulator accumulator;
    bool lists_transients = true;
    bool has_failed_meter = false;
    std::optional<BoardMinute> now;
    std::optional<std::size_t> draw;  ///< Its position in `draws_`.
    Duration tightest{0};
    Duration overloaded{0};
  };

  /// Lays out the history's steps, and returns an empty accumulator over them.
  LoadAccumulator start_history(TimeRange span) {
    profile_.history_from = floor_to(span.from, profile_.step);
    const std::size_t steps = step_of(span.to - kMinute) + 1;
    profile_.history.resize(steps);
    return {static_cast<std::size_t>((span.to - span.from) / kMinute), steps};
  }

  std::size_t step_of(Time minute) const {
    return static_cast<std::size_t>((minute - profile_.history_from) / profile_.step);
  }

  /// The nearest ancestor of the board at `index` that passes `test`, or null.
  template <class Test>
  const Board* nearest_above(std::size_t index, Test test) const {
    auto above = parents_[index];
    while (above && !std::invoke(test, boards_[*above])) {
      above = parents_[*above];
    }
    return above ? &boards_[*above] : nullptr;
  }

  void add_minute(Time minute) {
    const std::size_t step = step_of(minute);
    Movement sum{.since = minute};
    std::size_t reporting = 0;
    draws_.clear();
    limited_.clear();
    for (Board& board : boards_) {
      board.now = board.meter.at(minute);
      board.draw.reset();
      if (board.now) {
        add_to_board(board, *board.now, minute, step);
      }
    }
    // While a parent is silent, its children stand in for it.
    const auto reports = [](const Board& board) {
      return board.now && (!board.has_failed_meter || board.now->movement.high_watts > 0);
    };
    for (std::size_t index = 0; index < boards_.size(); ++index) {
      const Board& board = boards_[index];
      if (reports(board) && nearest_above(index, reports) == nullptr) {
        add_to_sum(sum, board.now->movement);
        ++reporting;
      }
      if (const Board* const parent = board.draw ? nearest_above(index, &Board::draw) : nullptr) {
        draws_[*board.draw].parent = parent->draw;
      }
    }
    if (reporting == 0) {
      return;
    }
    total_.add(sum, step);
    cluster_transients_.offer(nullptr, minute, sum);
    StrandedStep& point = profile_.history[step];
    point.boards = point.boards == 0 ? reporting : std::min(point.boards, reporting);
    if (!draws_.empty()) {
      add_balance(point);
    }
  }

  void add_to_board(Board& board, const BoardMinute& now, Time minute, std::size_t step) {
    board.accumulator.add(now.movement, step);
    if (board.lists_transients) {
      board_transients_.offer(&board.name, minute, now.movement);
    }
    if (const auto limit_watts = now.tightest.limit_watts; limit_watts && !board.has_failed_meter) {
      board.draw = draws_.size();
      board.overloaded += now.tightest.watts > *limit_watts ? kMinute : Duration{0};
      draws_.push_back({*limit_watts, now.tightest.watts, now.tightest.gpus});
      limited_.push_back(&board);
    }
  }

  void add_balance(StrandedStep& point) {
    if (is_nested_) {
      share_gpus(draws_);
    }
    const Balance now = balance(draws_);
    if (now.tightest) {
      limited_[*now.tightest]->tightest += kMinute;
    }
    minutes_in_mean_ = point.stranded_watts ? minutes_in_mean_ + 1 : 1;
    const double mean = point.stranded_watts.value_or(0);
    point.stranded_watts = mean + (now.stranded_watts - mean) / minutes_in_mean_;
    if (const auto raise = now.gpu_raise_watts) {
      point.gpu_raise_watts = std::min(point.gpu_raise_watts.value_or(*raise), *raise);
    }
  }

  Duration hold_;
  Profile profile_;
  LoadAccumulator total_;
  std::vector<Board> boards_;
  std::vector<std::optional<std::size_t>> parents_;
  bool is_nested_ = false;
  LargestTransients cluster_transients_;
  LargestTransients board_transients_;
  Time read_until_ = kDistantPast;
  double minutes_in_mean_ = 0;

  // The boards that have a limit in the current minute.
  std::vector<Draw> draws_;
  std::vector<Board*> limited_;
};

}  // namespace

std::vector<TimeRange> batches_of(std::span<const Time> hours, std::span<const BoardLoad> boards) {
  constexpr std::int64_t kBoardHoursAtOnce = 1000;
  const Duration longest = kBoardHoursAtOnce / std::ssize(boards) * kHour;
  std::vector<TimeRange> batches;
  for (const Time hour : hours) {
    if (batches.empty() || batches.back().to < hour || hour - batches.back().from >= longest) {
      batches.push_back({.from = floor_to(hour, kMinute)});
    }
    batches.back().to = floor_to(hour, kHour) + kHour;
  }
  const Time newest = std::ranges::max(boards, {}, &BoardLoad::last_reading).last_reading;
  batches.back().to = floor_to(newest, kMinute) + kMinute;
  return batches;
}

Profile profile(const Stranding& power, const ClusterSpec& cluster, const Rules& rules,
                std::span<const TimeRange> batches, const ReadingSource& read,
                const ProfileOptions& options) {
  Profiler profiler{power,
                    cluster,
                    std::max(kLeastHold, rules.board_silence),
                    {batches.front().from, batches.back().to},
                    options};
  for (const TimeRange batch : batches) {
    profiler.add(batch, read);
  }
  Profile result = std::move(profiler).finish();

  std::vector<BoardLoad> loads = power.boards;
  for (std::size_t index = 0; index < loads.size(); ++index) {
    loads[index].load_watts = result.boards[index].load.p99_watts.value_or(loads[index].load_watts);
  }
  result.at_p99 = strand(std::move(loads), power.hierarchy, cluster.racks);
  return result;
}

}  // namespace fleetpulse::power
