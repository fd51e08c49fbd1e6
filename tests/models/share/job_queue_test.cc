#include "models/share/job_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <list>

#include "tests/models/share/fixtures.h"

namespace fleetpulse::share {
namespace {

TEST(JobQueueTest, FindsWhatLookingAtEveryJobWould) {
  std::mt19937 random{1};
  const auto gpus = [&] { return static_cast<double>(draw(random, 1, 4)); };
  const auto length = [&] { return draw(random, 0, 100) * kMinute; };
  std::list<QueueEntry> jobs;
  const auto any_job = [&] {
    return std::next(jobs.begin(), draw(random, 0, static_cast<int>(jobs.size()) - 1));
  };
  JobQueue queue;
  for (std::size_t arrival = 1; arrival <= 2000; ++arrival) {
    queue.add(jobs.emplace_back(
        QueueEntry{{.gpus = gpus(), .expected = length(), .min_runtime = length()}, 0, arrival}));
    const auto from = any_job();
    const BackfillWindow window{gpus(), gpus() - 3, length() / 8};
    const bool is_preemptible = draw(random, 0, 1) == 1;
    const auto expected = std::find_if(std::next(from), jobs.end(), [&](const QueueEntry& job) {
      return window.can_backfill(job, is_preemptible);
    });
    ASSERT_EQ(queue.next_backfill(&*from, window, is_preemptible),
              expected == jobs.end() ? nullptr : &*expected);
    if (draw(random, 0, 3) > 0) {
      const auto leaving = any_job();
      queue.remove(*leaving);
      jobs.erase(leaving);
    }
  }
}

}  // namespace
}  // namespace fleetpulse::share
