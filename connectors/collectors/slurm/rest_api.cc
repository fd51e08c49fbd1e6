// Slurm through slurmrestd.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "connectors/collectors/endpoint.h"
#include "connectors/collectors/slurm/source.h"
#include "connectors/formats/output.h"
#include "connectors/formats/scan.h"
#include "connectors/formats/slurm/json.h"

namespace fleetpulse::collectors {
namespace {

using formats::JsonDocument;
using formats::JsonValue;

/// The API's version is `v0.0.N`. This N came with Slurm 23.11, which changed the query for jobs.
constexpr int kFirstUnifiedVersion = 40;
/// Older versions report an empty list as this error.
constexpr std::string_view kNothingFound = "Nothing found";

Access slurm_access(const Settings& settings) {
  Access access = access_of(settings);
  access.token_header = "X-SLURM-USER-TOKEN";
  if (!settings.user.empty() && settings.password_file.empty()) {
    access.headers["X-SLURM-USER-NAME"] = settings.user;
  }
  return access;
}

class SlurmRestApi : public SlurmSource {
 public:
  explicit SlurmRestApi(const Context& context)
      : endpoint_{slurm_access(context.settings), context.stop},
        configured_cluster_{context.options.cluster},
        version_{newest_version()} {}

  SlurmCluster cluster() override {
    if (!configured_cluster_.empty()) {
      return {configured_cluster_};
    }
    JsonDocument document;
    const JsonValue ping = document.parse(get("slurm", "ping", "pings")).value();
    if (const std::string_view name = ping["meta"]["slurm"]["cluster"].text(); !name.empty()) {
      return {std::string{name}};
    }
    const std::vector<JsonValue> clusters =
        document.parse(get("slurmdb", "clusters", "clusters")).value()["clusters"].elements();
    if (clusters.size() != 1) {
      throw std::runtime_error("slurmrestd does not say which cluster it serves; set `cluster`");
    }
    return {std::string{clusters.front()["name"].text()}};
  }

  std::int64_t unsent_records() override {
    JsonDocument document;
    const JsonValue answer = document.parse(get("slurm", "diag", "statistics")).value();
    return answer["statistics"]["dbd_agent_queue_size"].integer().value_or(0);
  }

  std::string nodes() override { return get("slurm", "nodes", "nodes"); }
  std::string queue() override { return get("slurm", "jobs", "jobs"); }

  std::string accounting(TimeRange window) override {
    // Older versions take a plain number for a date, and a date in their own time zone.
    const bool is_unified = version_ >= kFirstUnifiedVersion;
    const auto time = [&](Time each) {
      return fmt::format("{}{}", is_unified ? "" : "uts",
                         each.time_since_epoch() / std::chrono::seconds{1});
    };
    http::Fields query{
        {"start_time", time(window.from)}, {"end_time", time(window.to)}, {"skip_steps", "true"}};
    if (is_unified) {  // Older versions always do both, and refuse the parameters.
      query.insert({{"show_duplicates", "true"}, {"disable_truncate_usage_time", "true"}});
    }
    return get("slurmdb", "jobs", "jobs", query);
  }

  void decode(const SlurmTexts& texts, Time polled, const formats::DecodeOptions& options,
              formats::EventSink& sink) override {
    std::array<JsonDocument, 3> documents;
    const formats::SlurmAnswers answers{documents[0].parse(texts.nodes).value_or(JsonValue{}),
                                        documents[1].parse(texts.queue).value_or(JsonValue{}),
                                        documents[2].parse(texts.accounting).value_or(JsonValue{})};
    formats::with_output(options, sink, [&](formats::Output& output) {
      formats::read_slurm_answers(answers, polled, output);
    });
  }

 private:
  int newest_version() {
    JsonDocument document;
    const JsonValue description =
        document.parse(endpoint_.get("/openapi/v3")).value_or(JsonValue{});
    int newest = 0;
    for (auto [path, operations] : description["paths"].members()) {
      if (take_prefix(path, "/slurm/v0.0.")) {
        newest = std::max(newest, parse_plain<int>(take_until(path, '/')).value_or(0));
      }
    }
    if (newest == 0) {
      throw std::runtime_error("the server's /openapi/v3 lists no API of Slurm; is it slurmrestd?");
    }
    return newest;
  }

  /// An answer that is JSON, reports no error and has `member`.
  std::string get(std::string_view service, std::string_view resource, std::string_view member,
                  const http::Fields& query = {}) {
    const std::string path = fmt::format("/{}/v0.0.{}/{}", service, version_, resource);
    std::string text;
    try {
      text = endpoint_.get(path, query);
    } catch (const StatusError& error) {
      if (!formats::mentions(error.what(), kNothingFound)) {
        throw;
      }
      return fmt::format(R"({{"{}": []}})", member);
    }
    JsonDocument document;
    const JsonValue answer = document.parse(text).value_or(JsonValue{});
    for (const JsonValue error : answer["errors"].elements()) {
      if (!formats::mentions(error.json(), kNothingFound)) {
        throw std::runtime_error(
            fmt::format("slurmrestd answered {} with the error {}", path,
                        quote(error.first_of({"error", "description"}).text())));
      }
    }
    if (!answer[member].is_array() && !answer[member].is_object()) {
      throw std::runtime_error(fmt::format("slurmrestd's answer to {} has no {}", path, member));
    }
    return text;
  }

  Endpoint endpoint_;
  const std::string configured_cluster_;
  const int version_;
};

}  // namespace

std::unique_ptr<SlurmSource> slurm_rest_api(const Context& context) {
  return std::make_unique<SlurmRestApi>(context);
}

}  // namespace fleetpulse::collectors
