#include "daemon/shard/federation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <ranges>
#include <vector>

#include "base/json/writer.h"
#include "daemon/config/secrets.h"
#include "daemon/shard/lease_client.h"

namespace fleetpulse::shard {
namespace {

constexpr Duration kForwardTimeout{30'000};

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

/// Collects this member's shards and leases the rest. A shard that two members claim is taken from
/// the one that announced it last.
Gathered gather(const Federation& fleet, const std::optional<std::string>& only_cluster) {
  const http::Credentials credentials = credentials_of(fleet.config);
  std::map<std::string, std::future<Snapshots>> leases;
  for (const auto& [shard, url] : fleet.owners) {
    if (url != fleet.own_url && !leases.contains(url)) {
      leases.emplace(url,
                     std::async(std::launch::async, lease_shards, url, credentials, only_cluster));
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
  for (auto& [url, lease] : leases) {
    try {
      take(url, lease.get());
    } catch (const std::exception& error) {
      gathered.problems.emplace(url, error.what());
    }
  }
  return gathered;
}

http::Problem unavailable_shard(ShardId shard, std::string_view cause) {
  return {http::kUnavailable,
          fmt::format("that cluster is in shard {}, which {}; try again", shard, cause)};
}

http::Response forward(const Federation& fleet, const http::Call& call, ShardId shard) {
  const std::string& url = fleet.owners.at(shard);
  std::string part;
  const auto relay = [&](std::string_view piece) {
    if (call.send_part && part.size() >= json::kPartBytes) {
      call.send_part(std::exchange(part, {}));
    }
    part += piece;
  };
  try {
    http::Response response =
        http::Client(http::BaseUrl::parse(url), credentials_of(fleet.config), kForwardTimeout)
            .send({.target = call.request.target, .headers = {{service::kForwardedHeader, "1"}}},
                  relay);
    return {response.status, std::move(response.content_type), std::move(part) + response.body};
  } catch (const http::Problem&) {
    throw;  // From `send_part`, and so not the other member's fault.
  } catch (const std::runtime_error& error) {
    throw unavailable_shard(shard, fmt::format("{} does not serve ({})", url, error.what()));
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
    throw unavailable_shard(*home, "is being taken over");
  }
  std::vector<ShardId> missing;
  for (ShardId shard{0}; shard < layout.shards() && !home; ++shard) {
    if (!shards.contains(shard)) {
      missing.push_back(shard);
    }
  }
  const auto with_missing = [&](std::string text) {
    if (!missing.empty()) {
      text.insert(1, fmt::format(R"("missing_shards":[{}],)", fmt::join(missing, ",")));
      missing.clear();  // Only the first part begins the object.
    }
    return text;
  };
  json::PartSender send_part;
  if (call.send_part) {
    send_part = [&](std::string part) { call.send_part(with_missing(std::move(part))); };
  }
  return {.body = with_missing(ask(merge(shards, layout, site, config.clock, memo), send_part))};
}

std::string Federation::describe() const {
  // No cluster is named " ", so the leases carry no running attempts.
  const Gathered gathered = gather(*this, " ");
  const auto describe_shard = [&](json::Object& out, std::int32_t number) {
    const ShardId shard{number};
    const std::string owner = owners.contains(shard) ? owners.at(shard) : "";
    const std::string problem =
        gathered.problems.contains(owner) ? gathered.problems.at(owner) : "";
    std::optional<std::vector<std::string>> clusters;
    if (const auto found = gathered.shards.find(shard); found != gathered.shards.end()) {
      const auto names = found->second->clusters | std::views::keys;
      clusters.emplace(names.begin(), names.end());
    }
    out.field("shard", number);
    out.field("owner", json::or_null(owner));
    out.field("problem", json::or_null(problem));
    out.field("is_served", clusters.has_value());
    out.field("clusters", clusters);
  };
  return json::to_line([&](json::Object& out) {
    out.field("member", own_url);
    out.field("shards", std::views::iota(0, layout.shards()), describe_shard);
  });
}

}  // namespace fleetpulse::shard
