#include "connectors/collectors/slurm/collector.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/time_parser.h"
#include "connectors/collectors/news.h"
#include "connectors/collectors/slurm/source.h"

namespace fleetpulse::collectors {
namespace {

/// Each window of accounting begins this long before the previous one ended, for records that
/// were on their way and for clocks that differ.
constexpr Duration kWindowOverlap = 10 * kMinute;
constexpr Duration kLongestWindow = kDay;
/// A cursor that is further behind than this is caught up without asking slurmctld.
constexpr Duration kLongestPolledWindow = kHour;

/// How far accounting has been read.
struct AccountingCursor {
  Time read_until;
  Time complete_until;  ///< The last poll at which slurmdbd lacked nothing.
  /// Whether slurmctld has since held records back. They may be of any time after `complete_until`,
  /// so accounting is read again from there once they have arrived.
  bool awaits_records = false;

  static AccountingCursor parse(std::string_view text, Time fallback) {
    const auto read = parse_time(take_until(text, ' '), "UTC");
    const auto complete = parse_time(take_until(text, ' '), "UTC");
    return read && complete ? AccountingCursor{*read, *complete, text == "late"}
                            : AccountingCursor{fallback, fallback};
  }

  std::string to_string() const {
    return fmt::format("{} {}{}", format_time(read_until), format_time(complete_until),
                       awaits_records ? " late" : "");
  }
};

/// Holds a poll's events, so that they can be completed before they are sent.
class PollEvents : public formats::EventSink {
 public:
  explicit PollEvents(formats::EventSink& next) : next_{next} {}

  void accept(Event&& event, std::int64_t /*line*/) override { events.push_back(std::move(event)); }
  void reject(Rejection&& rejection) override { next_.reject(std::move(rejection)); }
  void skip(SkipReason reason) override { next_.skip(reason); }
  void warn(const Warning& warning) override { next_.warn(warning); }

  std::vector<JobMessage*> starts() {
    std::vector<JobMessage*> found;
    for (Event& event : events) {
      auto* const message = std::get_if<JobMessage>(&event.body);
      if (message != nullptr && message->event.type == JobEventType::kStarted) {
        found.push_back(message);
      }
    }
    return found;
  }

  std::vector<Event> events;

 private:
  formats::EventSink& next_;
};

class SlurmCollector : public Collector {
 public:
  explicit SlurmCollector(const Context& context)
      : context_{context},
        source_{context.settings.url.empty() ? slurm_commands(context) : slurm_rest_api(context)},
        cursor_{AccountingCursor::parse(context.cursor, context.range.from)},
        began_at_{cursor_.read_until} {}

  Round collect(Time now, Sink& sink) override {
    // Slurm's times are whole seconds. A poll is dated before any start or drain that it just
    // misses.
    now = std::chrono::floor<std::chrono::seconds>(now) - std::chrono::seconds{1};
    reaches_now_ = reaches_now_.value_or(context_.range.to >= now);
    if (!*reaches_now_) {
      return read_history(context_.range.to, now, sink);
    }
    cursor_.read_until = std::min(cursor_.read_until, now);  // The clock may have been set back.
    cursor_.complete_until = std::min(cursor_.complete_until, now);
    if (now - cursor_.read_until > kLongestPolledWindow) {
      read_history(now, now, sink);
      return {Pace::kBehind};
    }
    return poll(now, sink);
  }

 private:
  Round read_history(Time until, Time now, Sink& sink) {
    const Time to = std::min(cursor_.read_until + window_, until);
    SlurmTexts texts;
    try {
      texts.accounting = source_->accounting({cursor_.read_until - kWindowOverlap, to});
    } catch (const std::runtime_error&) {
      // slurmdbd may limit the time or the size of a query.
      if (window_ > kLongestPolledWindow && !context_.stop.stop_requested()) {
        window_ /= 4;
        return {Pace::kBehind};
      }
      if (context_.follows()) {
        send_without_accounting(ask_controller(), now, sink);
      }
      throw;
    }
    send(texts, now, sink);
    cursor_.read_until = to;
    commit(sink, to_seconds(to - began_at_) / to_seconds(std::max(until - began_at_, Duration{1})));
    return {to < until ? Pace::kBehind : Pace::kCaughtUp};
  }

  Round poll(Time now, Sink& sink) {
    const bool is_complete = source_->unsent_records() == 0;
    if (is_complete && std::exchange(cursor_.awaits_records, false)) {
      began_at_ = cursor_.read_until = cursor_.complete_until;
      if (now - cursor_.read_until > kLongestPolledWindow) {
        return {Pace::kBehind};
      }
    }
    cursor_.awaits_records = !is_complete;

    SlurmTexts texts = ask_controller();
    try {
      // Last, so that it has the end of any job that the queue lacks.
      texts.accounting =
          source_->accounting({cursor_.read_until - kWindowOverlap, now + kWindowOverlap});
    } catch (const std::runtime_error&) {
      send_without_accounting(texts, now, sink);
      throw;
    }
    send(texts, now, sink);
    cursor_.read_until = now;
    cursor_.complete_until = is_complete ? now : cursor_.complete_until;
    commit(sink);
    return {.warning = cluster_->warning};
  }

  /// The queue and the nodes need not wait for a slurmdbd that is down. It lacks records meanwhile.
  void send_without_accounting(const SlurmTexts& texts, Time now, Sink& sink) {
    cursor_.awaits_records = true;
    send(texts, now, sink);
    commit(sink);
  }

  SlurmTexts ask_controller() {
    if (!cluster_) {
      cluster_ = source_->cluster();
    }
    return {.nodes = source_->nodes(), .queue = source_->queue()};
  }

  void send(const SlurmTexts& texts, Time now, Sink& sink) {
    formats::DecodeOptions options = context_.options;
    options.arrival = now;
    if (options.cluster.empty() && cluster_) {
      options.cluster = cluster_->name;
    }
    const bool is_poll = !texts.queue.empty();
    NewsFilter of_history;
    NewsFilter& filter = is_poll ? news_ : of_history;
    PollEvents news{sink};
    filter.begin(now, news);
    source_->decode(texts, now, options, filter);
    if (const std::vector<JobMessage*> starts = news.starts(); is_poll && !starts.empty()) {
      source_->add_gpu_indices(starts);
    }
    for (Event& event : news.events) {
      // Accounting shows a job whose end it missed as running for ever, so the queue is left to
      // say which jobs run.
      if (!is_poll && *reaches_now_ && std::holds_alternative<JobList>(event.body)) {
        continue;
      }
      if (!context_.options.cluster.empty()) {  // The configured name overrules Slurm's.
        event.cluster = context_.options.cluster;
        event.says_default = event.cluster == kDefaultCluster;
      }
      sink.accept(std::move(event), 0);
    }
  }

  void commit(Sink& sink, std::optional<double> backfill_ratio = std::nullopt) const {
    sink.commit({cursor_.to_string(),
                 cursor_.awaits_records ? cursor_.complete_until : cursor_.read_until,
                 backfill_ratio});
  }

  const Context context_;
  const std::unique_ptr<SlurmSource> source_;
  AccountingCursor cursor_;
  Time began_at_;  // Where the history that is being read begins.
  Duration window_ = kLongestWindow;
  std::optional<bool> reaches_now_;  // Whether the range holds the present, as of the first round.
  std::optional<SlurmCluster> cluster_;
  NewsFilter news_;
};

}  // namespace

std::unique_ptr<Collector> make_slurm_collector(const Context& context) {
  return std::make_unique<SlurmCollector>(context);
}

}  // namespace fleetpulse::collectors
