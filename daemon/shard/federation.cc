#include "daemon/shard/federation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <nlohmann/json.hpp>
#include <vector>

#include "daemon/config/secrets.h"
#include "daemon/shard/borrower.h"

namespace fleetpulse::shard {
namespace {

constexpr Duration kForwardedPatience{30'000};

/// Members share their tokens. The files are read each time, so that they can be replaced.
http::Credentials credentials_of(const Config& config) {
  const AccessSettings& access = config.access;
  std::vector tokens = read_tokens(access.read_tokens, "FLEETPULSE_READ_TOKEN", "read_token_file");
  if (tokens.empty()) {
    tokens = read_tokens(access.write_tokens, "FLEETPULSE_WRITE_TOKEN", "write_token_file");
  }
  return {.token = tokens.empty() ? "" : tokens.front(),
          .ca_file = environment_variable("FLEETPULSE_CA_FILE")};
}

struct Gathered {
  Snapshots shards;
  std::map<std::string, std::string> problems;  ///< By the URL of a member that could not be read.
};

/// Every shard that can be had. One that two members still claim is taken from its latest owner.
Gathered gather(const Federation& fleet, const std::optional<std::string>& only_cluster) {
  const http::Credentials credentials = credentials_of(fleet.config);
  std::map<std::string, std::future<Snapshots>> loans;
  for (const auto& [shard, url] : fleet.owners) {
    if (url != fleet.own_url && !loans.contains(url)) {
      loans.emplace(url, std::async(std::launch::async, borrow, url, credentials, only_cluster));
    }
  }
  Gathered gathered;
  const auto take = [&](const std::string& url, const Snapshots& claimed) {
    for (const auto& [shard, snapshot] : claimed) {
      if (const auto owner = fleet.owners.find(shard);
          owner != fleet.owners.end() && owner->second == url) {
        gathered.shards.emplace(shard, snapshot);
      }
    }
  };
  take(fleet.own_url, fleet.own_shards);
  for (auto& [url, loan] : loans) {
    try {
      take(url, loan.get());
    } catch (const std::exception& error) {
      gathered.problems.emplace(url, error.what());
    }
  }
  return gathered;
}

http::Problem out_of_reach(ShardId shard, std::string_view cause) {
  return {http::kUnavailable,
          fmt::format("that cluster is in shard {}, which {}; try again", shard, cause)};
}

http::Response forward(const Federation& fleet, const http::Call& call, ShardId shard) {
  const std::string& url = fleet.owners.at(shard);
  try {
    http::Response response =
        http::Client(http::BaseUrl::parse(url), credentials_of(fleet.config), kForwardedPatience)
            .send({.target = call.request.target, .headers = {{service::kForwardedHeader, "1"}}});
    return {response.status, std::move(response.content_type), std::move(response.body)};
  } catch (const std::runtime_error& error) {
    throw out_of_reach(shard, fmt::format("{} does not serve ({})", url, error.what()));
  }
}

}  // namespace

http::Response Federation::answer(const http::Call& call, const service::Engine::Asker& ask) const {
  const std::optional<std::string> cluster = call.parameters.text("cluster");
  const std::optional<ShardId> home =
      cluster ? std::optional{layout.shard_of(*cluster)} : std::nullopt;
  if (home && owners.contains(*home) && owners.at(*home) != own_url &&
      !call.request.headers.contains(service::kForwardedHeader)) {
    return forward(*this, call, *home);
  }

  const Snapshots shards = gather(*this, cluster).shards;
  if (home && !shards.contains(*home)) {
    throw out_of_reach(*home, "is being taken over");
  }
  std::string body = ask(merge(shards, layout, site, config.clock));
  std::vector<ShardId> missing;
  for (ShardId shard = 0; shard < layout.shards() && !home; ++shard) {
    if (!shards.contains(shard)) {
      missing.push_back(shard);
    }
  }
  if (!missing.empty()) {
    body.insert(1, fmt::format(R"("missing_shards":[{}],)", fmt::join(missing, ",")));
  }
  return {.body = std::move(body)};
}

std::string Federation::describe() const {
  using Json = nlohmann::ordered_json;
  // No cluster has this name, so no running attempts are sent.
  const auto [shards, problems] = gather(*this, " ");
  Json list = Json::array();
  for (ShardId shard = 0; shard < layout.shards(); ++shard) {
    Json clusters;
    if (const auto found = shards.find(shard); found != shards.end()) {
      clusters = Json::array();
      for (const auto& [name, unused] : found->second->clusters) {
        clusters.push_back(name);
      }
    }
    const std::string owner = owners.contains(shard) ? owners.at(shard) : "";
    list.push_back({{"shard", shard},
                    {"owner", owner.empty() ? Json() : Json(owner)},
                    {"problem", problems.contains(owner) ? Json(problems.at(owner)) : Json()},
                    {"is_served", shards.contains(shard)},
                    {"clusters", std::move(clusters)}});
  }
  return Json{{"member", own_url}, {"shards", std::move(list)}}.dump(
             -1, ' ', false, Json::error_handler_t::replace) +
         '\n';
}

}  // namespace fleetpulse::shard
