#include "connectors/formats/kubernetes/pod_list.h"

#include <algorithm>
#include <utility>

#include "connectors/formats/kubernetes/pod_runs.h"
#include "connectors/formats/output.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

std::optional<ListedState> state_of(JsonValue pod) {
  if (has_final_phase(pod)) {
    return std::nullopt;
  }
  const JsonValue status = pod["status"];
  return status["startTime"] || status["phase"].text() == "Running" ? ListedState::kRunning
                                                                    : ListedState::kWaiting;
}

/// The terms by which `--namespace`, `--selector` or a phase's `--field-selector` could pick `pod`.
std::vector<std::string> terms_of(JsonValue pod, std::optional<ListedState> state) {
  std::vector terms{Listing::term("namespace", pod["metadata"]["namespace"].text())};
  for (const auto& [key, value] : pod["metadata"]["labels"].members()) {
    terms.push_back(Listing::term("label", key));
    terms.push_back(Listing::term(std::string{"label:"}.append(key), value.text()));
  }
  if (state != ListedState::kRunning) {
    terms.push_back(Listing::term("state", state ? "waiting" : "ended"));
  }
  return terms;
}

std::optional<Time> newest_time_in(JsonValue pod) {
  const JsonValue status = pod["status"];
  std::optional<Time> newest =
      std::max(pod_time(pod["metadata"]["creationTimestamp"]), pod_time(status["startTime"]));
  for (const JsonValue container : status["containerStatuses"].elements()) {
    const JsonValue state = container["state"];
    newest = std::max(newest, pod_time(state["terminated"]["finishedAt"]));
    if (container["restartCount"].integer() > 0) {
      newest = std::max(newest, pod_time(state["running"]["startedAt"]));
    }
  }
  return newest;
}

}  // namespace

void PodList::begin(bool is_empty, const Output& output) {
  if (!std::exchange(follows_page_, false) || !list_) {
    list_.emplace(kKubernetesScheduler);
    clock_.emplace(output);
    rejections_before_ = output.rejections();
    only_pod_terms_.reset();
  }
  is_open_ = true;
  is_empty_ = is_empty;
}

void PodList::add(JsonValue pod, std::string job, bool is_deleted, Output& output) {
  const std::optional<ListedState> state = is_deleted ? std::nullopt : state_of(pod);
  const auto add_to = [&](Listing& listing) {
    if (state) {
      listing.add_job({}, listed_pod(pod, std::move(job)).value());
    }
  };
  if (is_open_) {
    std::vector<std::string> terms = terms_of(pod, state);
    only_pod_terms_ = list_->has_rows() ? std::nullopt : std::optional{terms};
    terms.push_back(Listing::term("node", pod["spec"]["nodeName"].text()));
    list_->add_row({}, std::move(terms));
    clock_->note_past(newest_time_in(pod));
    add_to(*list_);
    return;
  }
  // A pod outside a list is listed only if it is live. From a file, its events say all there is.
  newest_ = std::max(newest_, newest_time_in(pod));
  PollClock clock{output};
  clock.note_past(newest_);
  if (clock.is_live()) {
    Listing alone{kKubernetesScheduler};
    add_to(alone);
    alone.send(Listing::Extent::kSome, clock.time(), output);
  }
}

void PodList::add_wait(ListedJob wait) {
  if (is_open_) {
    list_->add_job({}, std::move(wait));
  }
}

void PodList::end(bool has_next_page, Output& output) {
  if (!std::exchange(is_open_, false) || !(is_empty_ || list_->has_rows())) {
    return;
  }
  on_end();
  follows_page_ = has_next_page;
  if (has_next_page) {
    // Sends the pages so far, if the input ends before the last page.
    output.defer([this, &output] {
      if (std::exchange(follows_page_, false)) {
        list_->send(Listing::Extent::kPage, clock_->time(), output);
      }
    });
    return;
  }
  if (only_pod_terms_) {  // That a list's only pod is on some node is no sign of a node filter.
    list_->add_row({}, *only_pod_terms_);
  }
  const bool is_whole = output.rejections() == rejections_before_;
  list_->send(is_whole ? Listing::Extent::kFiltered : Listing::Extent::kSome, clock_->time(),
              output);
}

std::optional<ListedJob> listed_pod(JsonValue pod, std::string job) {
  const std::optional<ListedState> state = state_of(pod);
  if (!state) {
    return std::nullopt;
  }
  return ListedJob{
      std::move(job), *state, std::string{pod["metadata"]["name"].text()},
      state == ListedState::kWaiting ? reason_in(condition_of(pod, "PodScheduled")) : ""};
}

bool has_next_page(std::string_view json) {
  const bool has_key = take_through(json, R"("continue")");
  take_any(json, ": \t\r\n");
  return has_key && json.starts_with('"') && !json.starts_with(R"("")");
}

}  // namespace fleetpulse::formats
