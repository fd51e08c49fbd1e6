#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/http/message.h"
#include "daemon/http/parameters.h"

namespace fleetpulse::http {

/// A request that has found its route.
struct Call {
  Request request;
  Parameters parameters;  ///< From the query and the path's placeholders, decoded.
};

/// Runs on the server's one thread, so it must hand anything slow to another. It either throws or
/// sees that the responder is called.
using Handler = std::function<void(Call, const Responder&)>;

struct Route {
  std::string method;  ///< A GET route also answers HEAD.
  /// Such as `/v1/jobs/{cluster}/{job}`. A placeholder at the end takes the rest of the path.
  std::string path;
  std::vector<std::string_view> query;  ///< The parameters that it takes; others are refused.
  std::string summary;
  Handler handler;
};

class Router {
 public:
  void add(Route route);
  const std::vector<Route>& routes() const { return routes_; }

  /// Hands the request to its route. Whatever goes wrong is answered as a Problem.
  void dispatch(Request request, const Responder& respond) const;

 private:
  void route(Request request, const Responder& respond) const;

  std::vector<Route> routes_;
  std::vector<std::vector<std::string>> patterns_;  // The segments of each route's path.
};

}  // namespace fleetpulse::http
