#include "cli/sources.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "answers/prediction/samples.h"
#include "base/http/problem.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/console.h"
#include "daemon/config/secrets.h"

namespace fleetpulse::cli {
namespace {

using namespace std::chrono_literals;

http::BaseUrl parse_url(const std::string& url) {
  try {
    return http::BaseUrl::parse(url);
  } catch (const std::invalid_argument& error) {
    throw UsageError(std::string(url == url_from_environment() ? "FLEETPULSE_URL: " : "--url: ") +
                     error.what());
  }
}

http::Credentials credentials_from_environment() {
  const std::vector<std::string> tokens = read_tokens(
      {environment_variable("FLEETPULSE_TOKEN"), environment_variable("FLEETPULSE_TOKEN_FILE")},
      "FLEETPULSE_TOKEN", "FLEETPULSE_TOKEN_FILE");
  return {.token = tokens.empty() ? "" : tokens.front(),
          .ca_file = environment_variable("FLEETPULSE_CA_FILE")};
}

/// Opening may migrate or rebuild the store. A command that only reads does that in memory each
/// time, so it shows the progress only to a person.
state::Store& showing_progress(state::Store& store) {
  if (store.can_commit() || isatty(STDERR_FILENO) != 0) {
    configure_logging(LogFormat::kAuto, LogLevel::kInfo);
  }
  return store;
}

}  // namespace

LocalStore::LocalStore(const Config& config, state::Store::Access access)
    : store(config.data_dir, access), ingester(showing_progress(store), config.site) {
  configure_logging(LogFormat::kAuto, LogLevel::kWarning);
}

std::unique_ptr<predict::Service> predictor_on(
    const std::shared_ptr<const state::Snapshot>& snapshot, const Config& config,
    std::size_t most_rows) {
  auto predictor = std::make_unique<predict::Service>(
      config.data_dir, config.site,
      [snapshot, most_rows](std::size_t max_rows) {
        return answers::newest_samples(*snapshot, std::min(max_rows, most_rows));
      },
      [snapshot] { return snapshot; }, [snapshot] { return snapshot; });
  predictor->forget_what_was_taken_back(snapshot->store);
  return predictor;
}

std::string url_from_environment() {
  const std::string replicas = environment_variable("FLEETPULSE_URL");
  return std::string{trim(std::string_view{replicas}.substr(0, replicas.find(',')))};
}

RemoteDaemon::RemoteDaemon(const std::string& url, Duration timeout)
    : client_(parse_url(url), credentials_from_environment(), timeout) {}

void RemoteDaemon::abandon_on(const std::stop_token& stop) {
  stop_ = stop;
  client_.abandon_on(stop);
}

std::string RemoteDaemon::ask(const http::Request& request, const json::PartSender& send_part) {
  std::string part;
  bool is_first_part = true;
  const auto take_part = [&] {
    if (std::exchange(is_first_part, false) && part.starts_with(R"({"missing_shards":)")) {
      complain("Warning: this answer lacks the clusters of some shards; /v1/shards says which.");
    }
    return std::exchange(part, {});
  };
  http::BodyReader read;
  if (send_part) {
    read = [&](std::string_view piece) {
      if (part.size() >= json::kPartBytes) {
        send_part(take_part());
      }
      part += piece;
    };
  }
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  http::Response response = client_.send(request, read);
  while (response.status == http::kUnavailable && std::chrono::steady_clock::now() < deadline &&
         !stop_.stop_requested()) {
    std::this_thread::sleep_for(1s);
    response = client_.send(request, read);
  }
  if (response.status == http::kUnauthorized) {
    throw http::Problem(response.status,
                        std::string(http::Problem::from_response(response).what()) +
                            " (give it in FLEETPULSE_TOKEN or FLEETPULSE_TOKEN_FILE)");
  }
  if (response.status != 200) {
    throw http::Problem::from_response(response);
  }
  if (!send_part) {
    part = std::move(response.body);
  }
  return take_part();
}

}  // namespace fleetpulse::cli
