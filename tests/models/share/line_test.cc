#include "models/share/line.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <list>

#include "tests/models/share/fixtures.h"

namespace fleetpulse::share {
namespace {

TEST(LineTest, FindsWhatLookingAtEveryJobWould) {
  std::mt19937 random{1};
  const auto gpus = [&] { return static_cast<double>(draw(random, 1, 4)); };
  const auto length = [&] { return draw(random, 0, 100) * kMinute; };
  std::list<Queued> jobs;
  const auto any_job = [&] {
    return std::next(jobs.begin(), draw(random, 0, static_cast<int>(jobs.size()) - 1));
  };
  Line line;
  for (std::size_t arrival = 1; arrival <= 2000; ++arrival) {
    line.add(jobs.emplace_back(
        Queued{{.gpus = gpus(), .expected = length(), .min_runtime = length()}, 0, arrival}));
    const auto from = any_job();
    const Gap gap{gpus(), gpus() - 3, length() / 8};
    const bool yields = draw(random, 0, 1) == 1;
    const auto expected = std::find_if(std::next(from), jobs.end(),
                                       [&](const Queued& job) { return gap.admits(job, yields); });
    ASSERT_EQ(line.admitted_after(&*from, gap, yields),
              expected == jobs.end() ? nullptr : &*expected);
    if (draw(random, 0, 3) > 0) {
      const auto leaving = any_job();
      line.remove(*leaving);
      jobs.erase(leaving);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::share
