#include "connectors/collectors/kubernetes/collector.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/http/problem.h"
#include "base/text.h"
#include "base/threads/pause.h"
#include "connectors/collectors/kubernetes/login.h"
#include "connectors/collectors/kubernetes/watch.h"
#include "connectors/collectors/news.h"
#include "connectors/formats/kubernetes/cluster_view.h"
#include "connectors/formats/kubernetes/pod_list.h"

namespace fleetpulse::collectors {
namespace {

using formats::JsonValue;
using formats::Listing;
using formats::Output;

constexpr const char* kObjectsPerPage = "500";
constexpr int kRoundsPerListing = 6;
/// Everything is listed afresh this often, which finds new APIs and forgets deleted objects.
constexpr Duration kLongestSession = kHour;
/// Each kind has a connection of its own. A change to a Job or a claim gets this long to catch up
/// with the change to a pod that it caused.
constexpr Duration kWatchSkew = std::chrono::seconds{1};

struct Resource {
  std::string_view kind;
  std::string_view group;  ///< Empty for the core API.
  std::string_view plural;
};

/// Each kind is read before those that need it.
constexpr auto kWatchedResources = std::to_array<Resource>({
    {"Node", "", "nodes"},
    {"ResourceClaimTemplate", "resource.k8s.io", "resourceclaimtemplates"},
    {"ResourceClaim", "resource.k8s.io", "resourceclaims"},
    {"Job", "batch", "jobs"},
    {"JobSet", "jobset.x-k8s.io", "jobsets"},
    {"Workload", "kueue.x-k8s.io", "workloads"},
    {"Pod", "", "pods"},
});

/// Resource versions, by the path that was watched.
using Versions = std::map<std::string, std::string, std::less<>>;

Versions parse_versions(std::string_view cursor) {
  Versions versions;
  while (!cursor.empty()) {
    std::string_view line = take_until(cursor, '\n');
    const std::string path{take_until(line, ' ')};
    versions[path] = line;
  }
  return versions;
}

/// One list of everything, and the watches that keep it up to date.
class Session {
 public:
  Session(const Context& context, Versions& versions, Time now, Output& output)
      : context_{context},
        versions_{versions},
        login_{log_in_to_kubernetes(context.settings, context.stop)},
        endpoint_{login_.access, context.stop},
        ends_at_{std::min(now + kLongestSession, now + (login_.expiry - now) / 4 * 3)} {
    const std::map<std::string, std::string, std::less<>> roots = api_roots();
    for (const Resource& resource : kWatchedResources) {
      if (const auto root = roots.find(resource.group); root != roots.end()) {
        for (const std::string& path : paths_of(resource, root->second)) {
          add_feed(resource, path, output);
        }
      }
    }
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    for (const Feed& feed : feeds_) {
      feed.watch->request_stop();
    }
  }

  bool has_expired() const { return has_expired_; }
  bool is_over(Time now) const { return has_expired_ || now >= ends_at_; }
  std::exception_ptr failure() const { return failure_; }

  /// Reads what the watches have gathered. Returns whether more is waiting.
  bool read_changes(Output& output) {
    std::vector<Watch::Changes> changes(feeds_.size());
    bool has_pods = false;
    for (const bool of_pods : {true, false}) {
      pause(context_.stop, has_pods ? kWatchSkew : Duration{});
      for (std::size_t index = 0; index < feeds_.size(); ++index) {
        if ((feeds_[index].kind == "Pod") == of_pods) {
          changes[index] = feeds_[index].watch->take();
          has_pods = has_pods || !changes[index].events.empty();
        }
      }
    }
    for (std::size_t index = 0; index < feeds_.size(); ++index) {
      apply(feeds_[index], changes[index], output);
    }
    return std::ranges::any_of(changes, &Watch::Changes::is_full);
  }

  void list_nodes(Output& output) {
    for (const Feed& feed : feeds_) {
      if (feed.kind == "Node") {
        list(feed.kind, feed.path, output);
      }
    }
  }

  /// Says which jobs run and wait, which ends all others.
  void send_listing(Time time, Output& output) {
    endpoint_.get(
        "/version");  // A watch is as quiet when its server hangs as when nothing happens.
    const bool has_all = context_.settings.namespaces.empty();
    std::map<std::string, Listing> listings;
    for (const std::string& name :
         has_all ? std::vector{std::string{}} : context_.settings.namespaces) {
      listings.try_emplace(name, kKubernetesScheduler)
          .first->second.add_row({}, {Listing::term("namespace", name)});
    }
    std::vector<ListedJob> entries = view_.waits();
    for (const auto& [key, pod] : live_pods_) {
      entries.push_back(pod);
    }
    for (ListedJob& entry : entries) {
      const auto listing = listings.find(has_all ? "" : entry.job.substr(0, entry.job.find('/')));
      if (listing != listings.end()) {
        listing->second.add_job({}, std::move(entry));
      }
    }
    for (const auto& [name, listing] : listings) {
      listing.send(has_all ? Listing::Extent::kAll : Listing::Extent::kFiltered, time, output);
    }
  }

  std::string warning() const {
    if (!forbidden_.empty()) {
      return fmt::format("it may not read {}; grant it `list` and `watch` on them",
                         absl::StrJoin(forbidden_, ", "));
    }
    return has_gap_ ? "the API server no longer had all that happened while it was not watched, so "
                      "pods that were deleted meanwhile end when they were last listed"
                    : "";
  }

 private:
  struct Feed {
    std::string_view kind;
    std::string path;
    std::unique_ptr<Watch> watch;
  };

  JsonValue get_json(const std::string& path, const http::Fields& query,
                     std::string_view list_key) {
    const JsonValue answer = document_.parse(endpoint_.get(path, query)).value_or(JsonValue{});
    if (!answer[list_key].is_array()) {
      throw std::runtime_error(fmt::format("the answer to {} has no {}; is {} Kubernetes' API?",
                                           path, list_key, login_.access.url));
    }
    return answer;
  }

  /// The path of each API group's preferred version.
  std::map<std::string, std::string, std::less<>> api_roots() {
    std::map<std::string, std::string, std::less<>> roots{{"", "/api/v1"}};
    for (const JsonValue group : get_json("/apis", {}, "groups")["groups"].elements()) {
      const std::string name = group["name"].scalar();
      roots.emplace(name,
                    fmt::format("/apis/{}/{}", name,
                                http::percent_encode(group["preferredVersion"]["version"].text())));
    }
    return roots;
  }

  std::vector<std::string> paths_of(const Resource& resource, const std::string& root) const {
    if (resource.kind == "Node" || context_.settings.namespaces.empty()) {
      return {fmt::format("{}/{}", root, resource.plural)};
    }
    std::vector<std::string> paths;
    paths.reserve(context_.settings.namespaces.size());
    for (const std::string& name : context_.settings.namespaces) {
      paths.push_back(fmt::format("{}/namespaces/{}/{}", root, name, resource.plural));
    }
    return paths;
  }

  /// Only pods are indispensable.
  void add_feed(const Resource& resource, const std::string& path, Output& output) {
    std::string listed;
    try {
      listed = list(resource.kind, path, output);
    } catch (const StatusError& error) {
      if (resource.kind == "Pod" ||
          (error.status() != http::kForbidden && error.status() != http::kNotFound)) {
        throw;
      }
      if (error.status() == http::kForbidden) {
        forbidden_.emplace(resource.plural);
      }
      return;
    }
    if (context_.follows()) {
      // A node does not say when it was cordoned, so its past changes would all be dated now.
      const std::string saved = resource.kind == "Node" ? "" : versions_[path];
      feeds_.push_back(
          {resource.kind, path, std::make_unique<Watch>(login_.access, path, saved, listed)});
    }
  }

  /// Reads every object, and returns the list's resource version.
  std::string list(std::string_view kind, const std::string& path, Output& output) {
    http::Fields query{{"limit", kObjectsPerPage}};
    while (true) {
      const JsonValue page = get_json(path, query, "items");
      for (const JsonValue object : page["items"].elements()) {
        read(kind, object, "", output);
      }
      std::string next = page["metadata"]["continue"].scalar();
      if (next.empty()) {
        return page["metadata"]["resourceVersion"].scalar();
      }
      if (std::exchange(query["continue"], next) == next) {
        throw std::runtime_error(fmt::format("the pages of {} do not end", path));
      }
    }
  }

  void apply(const Feed& feed, const Watch::Changes& changes, Output& output) {
    for (const std::string& line : changes.events) {
      const JsonValue event = document_.parse(line).value();
      read(feed.kind, event["object"], event["type"].text(), output);
    }
    versions_[feed.path] = changes.version;
    has_gap_ = has_gap_ || (changes.has_gap && feed.kind == "Pod");
    has_expired_ = has_expired_ || changes.has_expired;
    failure_ = failure_ ? failure_ : changes.failure;
  }

  void read(std::string_view kind, JsonValue object, std::string_view watch_type, Output& output) {
    if (kind != "Pod") {
      view_.read(kind, object, watch_type, output);
      return;
    }
    formats::PodGpus gpus = view_.gpus_of(object);
    const std::string key = formats::object_key(kind, object);
    std::optional<ListedJob> entry;
    if (gpus.has_any() && watch_type != "DELETED") {
      entry = formats::listed_pod(object, formats::job_of_pod(object));
    }
    if (entry) {
      live_pods_[key] = *std::move(entry);
    } else {
      live_pods_.erase(key);
    }
    view_.report_pod(object, std::move(gpus), watch_type, output);
  }

  const Context& context_;
  Versions& versions_;
  const KubernetesLogin login_;
  Endpoint endpoint_;
  const Time ends_at_;
  formats::JsonDocument document_;
  formats::ClusterView view_{/*has_all_controllers=*/true};
  std::map<std::string, ListedJob> live_pods_;  // Those with GPUs that run or wait.
  std::vector<Feed> feeds_;
  std::set<std::string> forbidden_;
  bool has_gap_ = false;
  bool has_expired_ = false;
  std::exception_ptr failure_;
};

class KubernetesCollector : public Collector {
 public:
  explicit KubernetesCollector(const Context& context)
      : context_{context}, versions_{parse_versions(context.cursor)} {
    // Kubernetes has no name for a cluster, and two without one would end each other's jobs.
    if (context_.options.cluster.empty()) {
      context_.options.cluster = context_.settings.name;
    }
  }

  Round collect(Time now, Sink& sink) override {
    context_.options.arrival = now;
    const bool has_forgotten = news_.begin(now, sink);
    bool is_behind = false;
    formats::with_output(context_.options, news_, [&](Output& output) {
      const bool is_new = !session_ || session_->is_over(now);
      if (is_new) {
        session_.emplace(context_, versions_, now, output);
        rounds_since_listing_ = kRoundsPerListing;
      }
      is_behind = session_->read_changes(output);
      if (has_forgotten && !is_new) {
        session_->list_nodes(output);
      }
      if (++rounds_since_listing_ >= kRoundsPerListing && !is_behind && !session_->failure() &&
          !session_->has_expired()) {
        // Dated before any start that it just misses.
        session_->send_listing(output.time_seen() - std::chrono::seconds{1}, output);
        rounds_since_listing_ = 0;
      }
    });
    const std::exception_ptr failure = session_->failure();
    sink.commit({absl::StrJoin(versions_, "\n", absl::PairFormatter(" ")),
                 failure || is_behind ? std::nullopt : std::optional{now}});
    if (failure) {
      std::rethrow_exception(failure);
    }
    return {is_behind ? Pace::kBehind : Pace::kCaughtUp, session_->warning()};
  }

 private:
  Context context_;
  Versions versions_;
  NewsFilter news_;
  std::optional<Session> session_;
  int rounds_since_listing_ = 0;
};

}  // namespace

std::unique_ptr<Collector> make_kubernetes_collector(const Context& context) {
  return std::make_unique<KubernetesCollector>(context);
}

}  // namespace fleetpulse::collectors
