#include "daemon/ingest/ingester.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "base/log.h"
#include "connectors/formats/native/encoder.h"
#include "connectors/formats/native/redaction.h"
#include "daemon/ingest/migration.h"
#include "daemon/service/intake.h"

namespace fleetpulse::ingest {
namespace {

using state::InputKind;

constexpr Duration kTurnLength{250};
/// A job's nodes are quick to read and slow to fold, so the clock alone would let too many in.
constexpr std::size_t kNodesPerTurn = 100'000;

void log_if_taking_back(const Event& event, const state::Origin& origin) {
  const auto* const change = std::get_if<HistoryChange>(&event.body);
  if (change != nullptr && change->action != HistoryAction::kImport) {
    std::string json;
    formats::append_json(event, json);
    log(LogLevel::kInfo,
        fmt::format("{}, as {} asks: {}",
                    change->action == HistoryAction::kUndo ? "undoing an import" : "erasing",
                    origin.source, json));
  }
}

/// Gives a pipeline what a decoder finds in one message, body or file.
class PipelineSink : public formats::EventSink {
 public:
  PipelineSink(state::Pipeline& pipeline, InputKind kind, const state::Origin& origin, Time arrival,
               const RejectionHandler& on_rejection, Journal* journal = nullptr)
      : pipeline_(pipeline),
        kind_(kind),
        origin_(origin),
        arrival_(arrival),
        on_rejection_(on_rejection),
        journal_(journal) {}

  void accept(Event&& event, std::int64_t line) override {
    if (pipeline_.is_withdrawn(event)) {
      skip(SkipReason::kErased);
      pipeline_.add(std::move(event));  // It may still be a sign of life.
      return;
    }
    if (std::optional<Rejection> rejection = pipeline_.admit(event, kind_)) {
      reject(with_input(*std::move(rejection), event, line));
      return;
    }
    log_if_taking_back(event, origin_);
    ++receipt_.accepted;
    receipt_.newest_event = std::max(receipt_.newest_event, std::optional{time_of(event)});
    if (journal_ != nullptr) {
      journal_->add(event);
    }
    pipeline_.add(std::move(event));
    pipeline_.commit_if_large(kind_);
  }

  void reject(Rejection&& rejection) override {
    ++receipt_.rejected;
    if (on_rejection_) {
      on_rejection_(rejection);
    }
    state::RejectedInput input{origin_, arrival_, std::move(rejection)};
    pipeline_.mask_erased_users(input);
    // What the response lists must survive a crash.
    if (journal_ != nullptr && std::cmp_less_equal(receipt_.rejected, service::kMaxListedErrors)) {
      journal_->add(input);
    }
    pipeline_.keep_rejection(input);
    pipeline_.commit_if_large(kind_);
  }

  void skip(SkipReason reason) override { ++receipt_.notices.skipped[reason]; }
  void warn(const Warning& warning) override { receipt_.notices.warnings.push_back(warning); }

  Receipt finish() {
    pipeline_.count(receipt_.notices);
    return std::move(receipt_);
  }

 private:
  state::Pipeline& pipeline_;
  InputKind kind_;
  const state::Origin& origin_;
  Time arrival_;
  const RejectionHandler& on_rejection_;
  Journal* journal_;  // Null unless the input is an HTTP body.
  Receipt receipt_;
};

/// Passes records on, and calls `give_way` before the first one that is past a turn's end.
class TurnTakingSink : public formats::EventSink {
 public:
  TurnTakingSink(formats::EventSink& next, std::function<void()> give_way)
      : next_(next), give_way_(std::move(give_way)) {}

  void accept(Event&& event, std::int64_t line) override {
    give_way_if_due();
    if (const auto* const job = std::get_if<JobMessage>(&event.body);
        job != nullptr && job->event.descriptors) {
      nodes_ += job->event.descriptors->nodes.size();
    }
    next_.accept(std::move(event), line);
  }

  void reject(Rejection&& rejection) override {
    give_way_if_due();
    next_.reject(std::move(rejection));
  }

  void skip(SkipReason reason) override {
    give_way_if_due();
    next_.skip(reason);
  }

  void warn(const Warning& warning) override { next_.warn(warning); }

 private:
  using Timer = std::chrono::steady_clock;

  void give_way_if_due() {
    if (!began_) {
      began_ = Timer::now();
    } else if (nodes_ >= kNodesPerTurn || Timer::now() - *began_ >= kTurnLength) {
      give_way_();
      nodes_ = 0;
      began_ = Timer::now();
    }
  }

  formats::EventSink& next_;
  std::function<void()> give_way_;
  std::size_t nodes_ = 0;
  std::optional<Timer::time_point> began_;  // Absent until the first record.
};

}  // namespace

Rejection with_input(Rejection rejection, const Event& event, std::int64_t line) {
  std::string json;
  formats::append_json(event, json);
  rejection.text = formats::harmless_text(json);
  rejection.line = line;
  return rejection;
}

Ingester::Ingester(state::Store& store, const Site& site, state::ThroughputObserver observer,
                   state::FleetLimits limits)
    : pipeline_(migrated(store, site.rules), site, std::move(observer), limits), journal_(store) {
  journal_.replay(
      [this](std::string_view bytes, const formats::DecodeOptions& options) {
        ingest(bytes, options, {"http"});
      },
      std::bind_front(&state::Pipeline::keep_rejection, &pipeline_));
}

Receipt Ingester::ingest(std::string_view bytes, const formats::DecodeOptions& options,
                         const state::Origin& origin, const RejectionHandler& on_rejection) {
  PipelineSink sink{pipeline_, InputKind::kMessage, origin, options.arrival, on_rejection};
  decoder_.decode(bytes, options, sink);
  return sink.finish();
}

Receipt Ingester::ingest(std::istream& file, const formats::DecodeOptions& options,
                         const state::Origin& origin, const RejectionHandler& on_rejection) {
  PipelineSink sink{pipeline_, InputKind::kFile, origin, options.arrival, on_rejection};
  pipeline_.defer_cluster_assignment();
  decoder_.decode_stream(file, options, sink);
  return sink.finish();
}

Receipt Ingester::ingest_journaled(std::string_view bytes, const formats::DecodeOptions& options,
                                   Turns& turns, const RejectionHandler& on_rejection) {
  const state::Origin http{"http"};
  PipelineSink sink{pipeline_, InputKind::kMessage, http, options.arrival, on_rejection, &journal_};
  journal_.begin_body(options);
  const auto give_way = [&] {
    // A replay must meet events in the order in which they were admitted.
    journal_.end_body();
    turns.give_way();
    journal_.begin_body(options);
  };
  TurnTakingSink in_turns{sink, give_way};
  turns.decoder.decode(bytes, options, in_turns);
  journal_.end_body();
  return sink.finish();
}

void Ingester::keep_rejection(state::RejectedInput input) {
  formats::redact(input.rejection);
  pipeline_.mask_erased_users(input);
  pipeline_.keep_rejection(input);
}

}  // namespace fleetpulse::ingest
