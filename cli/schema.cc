#include "cli/commands.h"
#include "cli/console.h"
#include "daemon/service/operations.h"

namespace fleetpulse::cli {

ExitStatus schema(const Arguments& arguments, const Config& /*config*/) {
  print(arguments.document == "api" ? service::openapi_document()
                                    : service::event_schema_document());
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
