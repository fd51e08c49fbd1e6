#include "daemon/service/systemd.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <future>
#include <vector>

#include "tests/support/scratch_folder.h"

namespace fleetpulse::service {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs while the environment changes
Notifier notifier_for(const std::string& socket_path, pid_t watched) {
  setenv("NOTIFY_SOCKET", socket_path.c_str(), 1);
  setenv("WATCHDOG_USEC", "60000000", 1);
  setenv("WATCHDOG_PID", std::to_string(watched).c_str(), 1);
  return {};
}
// NOLINTEND(concurrency-mt-unsafe)

class SystemdTest : public testing::Test {
 protected:
  SystemdTest() {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  ~SystemdTest() override { close(listener); }

  /// The messages since the last call.
  std::vector<std::string> received() const {
    std::vector<std::string> messages;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = recv(listener, block.data(), block.size(), 0)) > 0;) {
      messages.emplace_back(block.data(), static_cast<std::size_t>(size));
    }
    return messages;
  }

  const ScratchFolder folder;
  const std::string path = folder.path() / "notify";
  const int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
  const Notifier notifier = notifier_for(path, getpid());
};

TEST_F(SystemdTest, TheWatchdogAnswersOnlyForAPipelineThatPublishes) {
  Watchdog watchdog(notifier, "serving");
  const Watchdog::Clock::time_point start;
  auto latest = std::make_shared<const Publication>();
  watchdog.check(latest, start);
  EXPECT_THAT(received(), ElementsAre("WATCHDOG=1", "STATUS=serving"));
  watchdog.check(latest, start + 29s);
  EXPECT_THAT(received(), IsEmpty());
  watchdog.check(latest, start + 31s);
  watchdog.check(latest, start + 32s);
  EXPECT_THAT(received(), ElementsAre(StartsWith("STATUS=the pipeline is stuck")));

  latest = std::make_shared<const Publication>(
      Publication{.kafka = kafka::ConsumerStatus{.problem = "Kafka is away"}});
  watchdog.check(latest, start + 33s);
  EXPECT_THAT(received(), ElementsAre("WATCHDOG=1", "STATUS=Kafka is away"));
}

TEST_F(SystemdTest, AWatchdogThatIsMeantForAnotherProcessIsLeftAlone) {
  const Notifier child = notifier_for(path, getpid() + 1);
  child.alive();
  EXPECT_THAT(received(), IsEmpty());
}

TEST_F(SystemdTest, AStatusStaysOneAssignment) {
  notifier.status("a broker says\nREADY=1");
  EXPECT_EQ(std::ranges::count(received().at(0), '\n'), 0);
}

TEST_F(SystemdTest, TheTimeoutIsExtendedWhileTheStartWorks) {
  const TimeoutExtension extension(notifier, [] { return false; }, 1ms);
  const auto deadline = Watchdog::Clock::now() + 60s;
  std::vector<std::string> messages;
  while (messages.size() < 5 && Watchdog::Clock::now() < deadline) {
    std::ranges::move(received(), std::back_inserter(messages));
  }
  shutdown(listener, SHUT_RD);  // A full queue would block the extension's thread.
  received();
  ASSERT_GE(messages.size(), 5U);
  EXPECT_THAT(messages, testing::Each("EXTEND_TIMEOUT_USEC=300000000"));
}

TEST_F(SystemdTest, TheTimeoutIsNotExtendedWhileTheStartHangs) {
  constexpr int kQuietTicks = 20;
  constexpr int kMostTicks = 20'000;
  std::promise<bool> fell_quiet;
  int ticks = 0;
  int quiet_ticks = 0;
  const auto is_decided = [&] {
    quiet_ticks = received().empty() ? quiet_ticks + 1 : 0;
    if (quiet_ticks < kQuietTicks && ++ticks < kMostTicks) {
      return false;
    }
    fell_quiet.set_value(quiet_ticks == kQuietTicks);
    return true;
  };
  std::future<bool> outcome = fell_quiet.get_future();
  const TimeoutExtension extension(notifier, is_decided, 1ms);
  EXPECT_TRUE(outcome.get());
}

}  // namespace
}  // namespace fleetpulse::service
