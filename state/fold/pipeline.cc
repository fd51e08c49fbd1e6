#include "state/fold/pipeline.h"

#include <algorithm>
#include <utility>

#include "connectors/formats/redaction.h"
#include "state/fold/admission.h"
#include "state/fold/fleet_fold.h"
#include "state/fold/journal.h"
#include "state/fold/memo.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

constexpr std::int64_t kRejectionsKept = 100'000;

/// A message is committed whole, with its offset or its journal entry, unless it would take more
/// than this. Reading the first part again after a crash then repeats its rejections, and no
/// figure.
constexpr std::size_t kMaxUncommittedBytesInMessage = 192 << 20;

std::int64_t last_rejection_id(const View& view) {
  std::int64_t last = 0;
  kRejected.scan(view, kRejected.under(kNoCluster), [&](auto id, const auto&) {
    last = id.value;
    return false;
  });
  return last;
}

/// A reading that names no cluster belongs to the one whose configuration has its board.
void place_reading(Event& event, const Site& site) {
  const auto* const power = std::get_if<PowerMessage>(&event.body);
  if (power == nullptr || event.cluster != kDefaultCluster || event.says_default) {
    return;
  }
  const auto has_board = [&](const auto& cluster) {
    return cluster.second.boards.contains(power->board);
  };
  if (std::ranges::count_if(site.clusters, has_board) == 1) {
    event.cluster = std::ranges::find_if(site.clusters, has_board)->first;
  }
}

Time newest_event_of(const Snapshot& snapshot) {
  Time newest{};
  for (const auto& [name, cluster] : snapshot.clusters) {
    newest = std::max(newest, cluster.info.last_time());
  }
  return newest;
}

}  // namespace

class Pipeline::Impl {
 public:
  Impl(Store& store, Site site, ThroughputObserver observer, FleetLimits limits)
      : store_(store),
        rules_(site.rules),
        site_(std::make_shared<const Site>(std::move(site))),
        fleet_(store, rules_, std::move(observer)),
        admission_(store, limits),
        last_rejection_id_(last_rejection_id(store.view())) {
    admission_.count_open_attempts(fleet_.open_attempts());
  }

 private:
  friend class Pipeline;

  /// Takes in what a decoder finds in one message, body or file.
  class Intake : public formats::EventSink {
   public:
    Intake(Impl& pipeline, const Origin& origin, Time arrival, const RejectionHandler& on_rejection,
           bool may_commit, Journal* journal = nullptr)
        : pipeline_(pipeline),
          origin_(origin),
          arrival_(arrival),
          on_rejection_(on_rejection),
          may_commit_(may_commit),
          journal_(journal) {}

    void accept(Event&& event, std::int64_t line) override {
      place_reading(event, *pipeline_.site_);
      std::optional<Rejection> rejection = screen(event, *pipeline_.site_);
      if (!rejection) {
        rejection = pipeline_.fleet_.refuse(event);
      }
      if (!rejection) {
        make_room_for(event);
        rejection = pipeline_.admission_.admit(event, *pipeline_.site_);
      }
      if (rejection) {
        rejection->line = line;
        reject(*std::move(rejection));
        return;
      }
      ++receipt_.accepted;
      receipt_.newest_event = std::max(receipt_.newest_event, std::optional{time_of(event)});
      if (journal_ != nullptr) {
        journal_->add(event);
      }
      pipeline_.add(std::move(event));
      commit_if_large();
    }

    void reject(Rejection&& rejection) override {
      ++receipt_.rejected;
      if (on_rejection_) {
        on_rejection_(rejection);
      }
      const RejectedInput input{origin_, arrival_, std::move(rejection)};
      if (journal_ != nullptr) {
        journal_->add(input);
      }
      pipeline_.keep(input);
      commit_if_large();
    }

    void skip(SkipReason reason) override {
      ++receipt_.notices.skipped[reason];
      ++pipeline_.counters_.skipped[reason];
    }

    void warn(const Warning& warning) override {
      receipt_.notices.warnings.push_back(warning);
      ++pipeline_.counters_.warnings[warning.kind];
    }

    const Receipt& receipt() const { return receipt_; }

   private:
    void make_room_for(const Event& event) {
      while (pipeline_.admission_.lacks_room_for(event) &&
             pipeline_.fleet_.release_silent_attempts(time_of(event))) {
        pipeline_.count_open_attempts();
        commit_if_large();
      }
    }

    void commit_if_large() {
      if (pipeline_.fleet_.wants_commit() &&
          (may_commit_ || pipeline_.store_.uncommitted_bytes() > kMaxUncommittedBytesInMessage)) {
        pipeline_.fleet_.commit();
      }
    }

    Impl& pipeline_;
    const Origin& origin_;
    Time arrival_;
    const RejectionHandler& on_rejection_;
    bool may_commit_;   // At any point, as a file may be.
    Journal* journal_;  // Null unless the input is an HTTP body.
    Receipt receipt_;
  };

  void add(Event&& event) {
    ++counters_.events[type_index_of(event)];
    if (fleet_.add(std::move(event))) {
      count_open_attempts();
    }
  }

  void count_open_attempts() {
    has_admission_changed_ |= admission_.count_open_attempts(fleet_.open_attempts());
  }

  void keep(const RejectedInput& input) {
    ++counters_.rejected[input.rejection.reason];
    kRejected.put(store_, kNoCluster, {++last_rejection_id_}, input);
    if (last_rejection_id_ > kRejectionsKept) {
      kRejected.erase(store_, kNoCluster, {last_rejection_id_ - kRejectionsKept});
    }
  }

  Store& store_;
  const Rules rules_;
  std::shared_ptr<const Site> site_;
  std::shared_ptr<Memo> memo_ = std::make_shared<Memo>();
  FleetFold fleet_;
  Admission admission_;
  formats::Decoder decoder_;
  InputCounters counters_;
  std::int64_t last_rejection_id_;
  Journal journal_{store_};
  bool has_admission_changed_ = false;  // Since the last commit.
};

Pipeline::Pipeline(Store& store, Site site, ThroughputObserver observer, FleetLimits limits)
    : impl_(std::make_unique<Impl>(store, std::move(site), std::move(observer), limits)) {
  impl_->journal_.replay(
      [this](std::string_view bytes, const formats::DecodeOptions& options) {
        ingest(bytes, options, {"http"});
      },
      [this](const RejectedInput& input) { impl_->keep(input); });
}

Pipeline::~Pipeline() = default;

Receipt Pipeline::ingest(std::string_view bytes, const formats::DecodeOptions& options,
                         const Origin& origin, const RejectionHandler& on_rejection) {
  Impl::Intake intake{*impl_, origin, options.arrival, on_rejection, /*may_commit=*/false};
  impl_->decoder_.decode(bytes, options, intake);
  return intake.receipt();
}

Receipt Pipeline::ingest(std::istream& file, const formats::DecodeOptions& options,
                         const Origin& origin, const RejectionHandler& on_rejection) {
  Impl::Intake intake{*impl_, origin, options.arrival, on_rejection, /*may_commit=*/true};
  impl_->fleet_.put_off_strays();
  impl_->decoder_.decode_stream(file, options, intake);
  return intake.receipt();
}

Receipt Pipeline::ingest_journaled(std::string_view bytes, const formats::DecodeOptions& options,
                                   const RejectionHandler& on_rejection) {
  const Origin origin{"http"};
  Journal& journal = impl_->journal_;
  Impl::Intake intake{*impl_,  origin, options.arrival, on_rejection, /*may_commit=*/false,
                      &journal};
  journal.begin_body(options);
  impl_->decoder_.decode(bytes, options, intake);
  journal.end_body();
  return intake.receipt();
}

void Pipeline::sync_journal() {
  impl_->store_.sync();
}

void Pipeline::add(Event&& event) {
  impl_->add(std::move(event));
}

void Pipeline::keep_rejection(const RejectedInput& input) {
  // A shard's topic may still hold rejections that an earlier release wrote with their input.
  RejectedInput redacted = input;
  formats::redact(redacted.rejection);
  impl_->keep(redacted);
}

void Pipeline::change_site(Site site) {
  site.rules = impl_->rules_;
  site.time_zone = impl_->site_->time_zone;
  impl_->site_ = std::make_shared<const Site>(std::move(site));
  impl_->memo_ = std::make_shared<Memo>();
}

std::shared_ptr<const Snapshot> Pipeline::publish(std::optional<Time> now) {
  impl_->fleet_.fold();
  auto snapshot = std::make_shared<Snapshot>(Snapshot{.site = impl_->site_,
                                                      .store = impl_->store_.snapshot(),
                                                      .clusters = impl_->fleet_.snapshot(),
                                                      .counters = impl_->counters_,
                                                      .memo = impl_->memo_});
  snapshot->now = now.value_or(newest_event_of(*snapshot));
  impl_->count_open_attempts();
  return snapshot;
}

void Pipeline::commit(const LogPositions& positions) {
  for (const auto& [partition, position] : positions) {
    const auto& [topic, number] = partition;
    // An idle daemon then has nothing to sync.
    if (kPositions.get(impl_->store_.view(), kNoCluster, topic, number) != position) {
      kPositions.put(impl_->store_, kNoCluster, topic, number, position);
    }
  }
  impl_->fleet_.commit();
  impl_->count_open_attempts();
  impl_->has_admission_changed_ = false;
}

bool Pipeline::wants_commit() const {
  return impl_->fleet_.wants_commit() ||
         (impl_->has_admission_changed_ && impl_->store_.can_commit());
}

bool Pipeline::apply_retention(Duration retention, Time now) {
  return impl_->fleet_.apply_retention(retention, now);
}

LogPositions Pipeline::committed_positions() const {
  LogPositions positions;
  kPositions.scan(impl_->store_.view(), kPositions.under(kNoCluster),
                  [&](Name topic, std::int64_t partition, const LogPosition& position) {
                    positions[{std::string{topic}, static_cast<std::int32_t>(partition)}] =
                        position;
                  });
  return positions;
}

void Pipeline::rebuild() {
  impl_->fleet_.rebuild();
  impl_->fleet_.look_again_at_strays();
  impl_->fleet_.commit();
}

}  // namespace fleetpulse::state
