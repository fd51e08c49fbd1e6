#include "models/throughput/linear_predictor.h"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>

#include "models/throughput/model.h"
#include "models/throughput/terms.h"
#include "tests/models/throughput/synthetic_fleet.h"

namespace fleetpulse::throughput {
namespace {

std::map<Key, float> by_key(const learning::Terms& terms) {
  std::map<Key, float> values;
  for (const learning::Term& term : terms) {
    values.emplace(term.key, term.value);
  }
  return values;
}

UnitModel::Base term_by_term(const UnitModel& model, const Setup& setup) {
  UnitModel::Base base{.point = model.schema.encode(setup, setup)};
  base.log_rate = base.point.roofline.log_rate;
  for (const learning::Term& term : terms_of(setup, base.point, model.schema)) {
    const auto found = model.coefficients.find(term.key);
    if (found == model.coefficients.end() || is_workload_group(term.group)) {
      base.unresolved_on_hardware.push_back(term);
    } else {
      base.log_rate += found->second.mean * term.value;
      base.variance += found->second.variance * term.value * term.value;
    }
  }
  return base;
}

TEST(ALinearPredictor, GivesEachSetupItsOwnTermsWhateverCameBefore) {
  const HardwareCatalog catalog;
  const Model model = train(SyntheticFleet{}.history(), catalog);
  const UnitModel& unit = model.of_unit(kDefaultUnit);
  LinearPredictor linear{unit};
  std::mt19937 random{3};  // NOLINT(bugprone-random-generator-seed): runs must repeat
  const auto one_of = [&](std::vector<std::string> names) {
    return names[random() % names.size()];
  };
  Descriptors job = SyntheticFleet::job(1, 1, "a100");
  const std::vector<std::function<void()>> changes{
      [&] { job.hardware = one_of({"v100", "a100", "h100", "b200", "unheard-of"}); },
      [&] { job.model = one_of({"m0", "m1", "new"}); },
      [&] { job.workload = one_of({"m1-w0", "m1-w1"}); },
      [&] { job.precision = one_of({"bf16", "fp8"}); },
      [&] { job.gpus = 1 << random() % 4; },
      [&] { job.batch_size = 8 + random() % 100; }};
  for (int turn = 0; turn < 300; ++turn) {
    changes[random() % changes.size()]();
    const throughput::Setup setup = make_setup(job, workload_key(job.workload, "", ""), catalog);
    const UnitModel::Base found = linear.base_of(setup, setup);
    const UnitModel::Base expected = term_by_term(unit, setup);
    ASSERT_NEAR(found.log_rate, expected.log_rate, 1e-6) << "at turn " << turn;
    ASSERT_NEAR(found.variance, expected.variance, 1e-6);
    ASSERT_EQ(by_key(flatten(found.unresolved())), by_key(expected.unresolved_on_hardware));
  }
}

}  // namespace
}  // namespace fleetpulse::throughput
