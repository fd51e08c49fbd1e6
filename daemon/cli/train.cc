#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/sources.h"
#include "daemon/render/json.h"

namespace fleetpulse::cli {

ExitStatus train(const Arguments& arguments, const Config& config) {
  // The store's lock also keeps a daemon from saving its model at the same time.
  LocalStore local(config, state::Store::Access::kReadWrite);
  const predict::TrainingResult result = predictor_on(local.pipeline.publish(), config)->train();
  if (!result.ok) {
    throw std::runtime_error(result.message);
  }
  print(arguments.json ? render::object_json({{"promoted", result.promoted},
                                              {"model_version", result.version},
                                              {"rows", static_cast<std::int64_t>(result.rows)},
                                              {"duration_s", result.duration_s},
                                              {"message", result.message}})
                       : result.message + '\n');
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
