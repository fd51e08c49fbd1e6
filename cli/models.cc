#include "answers/prediction/model_tables.h"
#include "answers/prediction/shapes.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"

namespace fleetpulse::cli {
namespace {

http::Request request_for(const Arguments& arguments) {
  if (arguments.pin) {
    return {"POST", http::with_query("/v1/models/pin", {{"version", *arguments.pin}})};
  }
  if (arguments.unpin || arguments.roll_back) {
    return {"POST", arguments.unpin ? "/v1/models/unpin" : "/v1/models/roll-back"};
  }
  return {"GET", "/v1/models"};
}

std::string manage_locally(const Arguments& arguments, const Config& config) {
  using Access = state::Store::Access;
  // A change opens the store for writing, whose lock keeps a daemon from overwriting the change.
  const bool changes = arguments.pin || arguments.unpin || arguments.roll_back;
  LocalStore local(config, changes ? Access::kReadWrite : Access::kReadOnly);
  const auto predictor = predictor_on(local.pipeline.publish(), config);
  if (arguments.pin) {
    predictor->pin(*arguments.pin);
  } else if (arguments.unpin) {
    predictor->unpin();
  } else if (arguments.roll_back) {
    predictor->roll_back();
  }
  return predictor->describe_models() + '\n';
}

}  // namespace

ExitStatus models(const Arguments& arguments, const Config& config) {
  if (arguments.url.empty() == arguments.data_dir.empty()) {
    throw UsageError("models needs one of --data-dir and --url");
  }
  const std::string json = arguments.url.empty()
                               ? manage_locally(arguments, config)
                               : RemoteDaemon(arguments.url).ask(request_for(arguments));
  if (arguments.csv) {
    print(answers::table_csv(json, answers::models_shape(),
                             arguments.table.empty() ? "throughput.versions" : arguments.table));
  } else {
    print(arguments.json ? json : answers::models_tables(json));
  }
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
