#include "daemon/page/page.h"

#include <fmt/format.h>

#include "daemon/render/text.h"

namespace fleetpulse::page {
namespace {

std::string index_of(const http::Router& router) {
  render::Table table("lll", {});
  for (const http::Route& route : router.routes()) {
    const std::string query = fmt::format("?{}=", fmt::join(route.query, "=&"));
    table.add({route.method, route.path + (route.query.empty() ? "" : query), route.summary});
  }
  return "fleetpulse\n\n" + table.to_string();
}

}  // namespace

void add_routes(http::Router& router) {
  router.add(
      {"GET",
       "/",
       {},
       "Show this index",
       [index = index_of(router)](const http::Call& /*call*/, const http::Responder& respond) {
         respond({.content_type = http::kPlainText, .body = index});
       }});
}

}  // namespace fleetpulse::page
