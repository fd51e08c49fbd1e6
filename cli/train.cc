#include "base/json/writer.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/sources.h"

namespace fleetpulse::cli {

ExitStatus train(const Arguments& arguments, const Config& config) {
  // The store's lock also keeps a daemon from saving its model at the same time.
  LocalStore local(config, state::Store::Access::kReadWrite);
  const auto predictor = predictor_on(local.pipeline.publish(), config);
  const auto checked = [](const prediction::TrainingResult& result) {
    return result.ok ? result : throw std::runtime_error(result.message);
  };
  prediction::TrainingResult result = checked(predictor->train());
  const prediction::TrainingResult inference = checked(predictor->train_inference());
  if (inference.rows > 0) {
    result.message = (result.rows > 0 ? result.message + ' ' : "") + inference.message;
  }
  print(arguments.json
            ? json::flat_line({{"promoted", result.promoted},
                               {"model_version", result.version},
                               {"rows", static_cast<std::int64_t>(result.rows)},
                               {"duration_s", result.duration_s},
                               {"inference_model_version", inference.version},
                               {"inference_rows", static_cast<std::int64_t>(inference.rows)},
                               {"message", result.message}})
            : result.message + '\n');
  return ExitStatus::kDone;
}

}  // namespace fleetpulse::cli
