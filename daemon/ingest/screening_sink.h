#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "connectors/formats/decoder.h"
#include "daemon/ingest/ingester.h"

namespace fleetpulse::ingest {

/// A sink for events that are forwarded to a pipeline elsewhere. It applies the checks that need no
/// store (state::screen) here, while the sender can still be told.
class ScreeningSink : public formats::EventSink {
 public:
  using EventHandler = std::function<void(Event&, std::int64_t line)>;

  ScreeningSink(const Site& site, EventHandler on_event, RejectionHandler on_rejection)
      : site_(site), on_event_(std::move(on_event)), on_rejection_(std::move(on_rejection)) {}

  void accept(Event&& event, std::int64_t line) override {
    if (std::optional<Rejection> rejection = state::screen(event, site_)) {
      on_rejection_(with_input(*std::move(rejection), event, line));
    } else {
      on_event_(event, line);
    }
  }

  void reject(Rejection&& rejection) override { on_rejection_(rejection); }
  void skip(SkipReason reason) override { ++notices_.skipped[reason]; }
  void warn(const Warning& warning) override { notices_.warnings.push_back(warning); }

  const state::Notices& notices() const { return notices_; }

 private:
  const Site& site_;
  EventHandler on_event_;
  RejectionHandler on_rejection_;
  state::Notices notices_;
};

}  // namespace fleetpulse::ingest
