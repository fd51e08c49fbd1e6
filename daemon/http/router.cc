#include "daemon/http/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/http/url.h"

namespace fleetpulse::http {
namespace {

using Segments = std::span<const std::string>;

/// The placeholders' values, if the path fits the pattern.
std::optional<Fields> match(Segments pattern, Segments path) {
  const bool takes_rest = !pattern.empty() && pattern.back().starts_with('{');
  if (path.size() < pattern.size() || (path.size() > pattern.size() && !takes_rest)) {
    return std::nullopt;
  }
  Fields values;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const std::string& part = pattern[index];
    if (part.starts_with('{')) {
      const Segments taken =
          index + 1 == pattern.size() ? path.subspan(index) : path.subspan(index, 1);
      values[part.substr(1, part.size() - 2)] = fmt::to_string(fmt::join(taken, "/"));
    } else if (part != path[index]) {
      return std::nullopt;
    }
  }
  return values;
}

bool takes_method_of(const Route& route, const Request& request) {
  return route.method == request.method || (route.method == "GET" && request.method == "HEAD");
}

void refuse_unknown_parameters(const Route& route, const Fields& query) {
  for (const auto& [name, value] : query) {
    if (std::ranges::count(route.query, name, &Parameter::name) == 0) {
      const std::vector<std::string_view> known = route.query_names();
      const std::string taken = known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "));
      throw Problem(kBadRequest,
                    fmt::format("unknown parameter '{}' ({} takes {}){}", name, route.path, taken,
                                suggestion(name, known)),
                    name);
    }
  }
}

Response not_found(const std::vector<Route>& routes, Segments segments) {
  std::vector<std::string_view> paths;
  paths.reserve(routes.size());
  for (const Route& route : routes) {
    paths.emplace_back(route.path);
  }
  const std::string path = fmt::format("/{}", fmt::join(segments, "/"));
  return Problem(kNotFound, fmt::format("there is no route {}{}", path, suggestion(path, paths)))
      .to_response();
}

Response not_allowed(std::string_view method, const std::vector<std::string_view>& allowed) {
  const std::string list = fmt::to_string(fmt::join(allowed, ", "));
  Response response =
      Problem(kMethodNotAllowed, fmt::format("this route takes {}, not {}", list, method))
          .to_response();
  response.headers["Allow"] = list;
  return response;
}

}  // namespace

std::vector<std::string_view> Route::query_names() const {
  std::vector<std::string_view> each(query.size());
  std::ranges::transform(query, each.begin(), &Parameter::name);
  return each;
}

void Router::add(Operation operation, Handler handler) {
  patterns_.push_back(Target::parse(operation.path).segments);
  routes_.push_back({std::move(operation), std::move(handler)});
}

std::optional<Response> Router::refusal_of(const Request& head) const {
  try {
    const Route* const found = route_for(head);
    // Only a caller who may read learns that a route does not exist.
    return guard_ ? guard_(head, found != nullptr ? found->needs : Right::kRead) : std::nullopt;
  } catch (const std::exception& error) {
    return response_for(error);
  }
}

bool Router::is_vital(const Request& head) const {
  const Route* const found = route_for(head);
  return found != nullptr && found->is_vital;
}

const Route* Router::route_for(const Request& head) const {
  const Target target = Target::parse(head.target);
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    if (takes_method_of(routes_[index], head) && match(patterns_[index], target.segments)) {
      return &routes_[index];
    }
  }
  return nullptr;
}

void Router::dispatch(Request request, const Responder& respond, HangUpCheck has_hung_up,
                      json::PartSender send_part) const {
  try {
    route(std::move(request), respond, std::move(has_hung_up), std::move(send_part));
  } catch (const std::exception& error) {
    respond(response_for(error));
  }
}

void Router::route(Request request, const Responder& respond, HangUpCheck has_hung_up,
                   json::PartSender send_part) const {
  Target target = Target::parse(request.target);
  std::vector<std::string_view> allowed;
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    const Route& candidate = routes_[index];
    std::optional<Fields> values = match(patterns_[index], target.segments);
    if (!values) {
      continue;
    }
    if (takes_method_of(candidate, request)) {
      refuse_unknown_parameters(candidate, target.query);
      values->merge(target.query);
      candidate.handler({std::move(request), Parameters(std::move(*values)), std::move(has_hung_up),
                         std::move(send_part)},
                        respond);
      return;
    }
    allowed.emplace_back(candidate.method);
    if (candidate.method == "GET") {
      allowed.emplace_back("HEAD");
    }
  }
  respond(allowed.empty() ? not_found(routes_, target.segments)
                          : not_allowed(request.method, allowed));
}

}  // namespace fleetpulse::http
