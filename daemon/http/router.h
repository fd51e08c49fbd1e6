#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/http/message.h"
#include "base/http/operation.h"
#include "base/json/parts.h"

namespace fleetpulse::http {

/// Whether the client has hung up. It may take a moment, so it is for a worker: one at a time, and
/// only before the request is answered.
using HangUpCheck = std::function<bool()>;

/// A request that has found its route.
struct Call {
  Request request;
  Parameters parameters;    ///< From the query and the path's placeholders, decoded.
  HangUpCheck has_hung_up;  ///< Empty if there is no client to ask about.
  /// For a worker: sends the start of a JSON answer, and waits until the client has taken it. The
  /// responder sends the rest, or with any status but 200 cuts the answer off. Throws a Problem if
  /// the client has gone. Empty if there is no client.
  json::PartSender send_part;
};

/// Runs on the server's one thread, so it must hand anything slow to another. It either throws or
/// sees that the responder is called.
using Handler = std::function<void(Call, const Responder&)>;

/// Judges a request by its headers. Gives the answer to one that may not go on.
using Guard = std::function<std::optional<Response>(const Request& head, Right needed)>;

struct Route : Operation {
  Handler handler;

  std::vector<std::string_view> query_names() const;
};

class Router {
 public:
  Router() = default;  ///< Anyone may call every route.
  explicit Router(Guard guard) : guard_(std::move(guard)) {}

  /// The text that `operation` views must outlive the router.
  void add(Operation operation, Handler handler);
  const std::vector<Route>& routes() const { return routes_; }

  /// Asks the guard. A server does so before it reads the body.
  std::optional<Response> refusal_of(const Request& head) const;

  /// Whether a request that `refusal_of` has let pass is for a vital route.
  bool is_vital(const Request& head) const;

  /// Hands the request to its route. Whatever goes wrong is answered as a Problem.
  void dispatch(Request request, const Responder& respond, HangUpCheck has_hung_up,
                json::PartSender send_part) const;

 private:
  /// Null if there is none. Throws Problem if the target cannot be read.
  const Route* route_for(const Request& head) const;
  void route(Request request, const Responder& respond, HangUpCheck has_hung_up,
             json::PartSender send_part) const;

  Guard guard_;
  std::vector<Route> routes_;
  std::vector<std::vector<std::string>> patterns_;  // The segments of each route's path.
};

}  // namespace fleetpulse::http
