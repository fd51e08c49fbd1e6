#include "connectors/collectors/command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace fleetpulse::collectors {
namespace {

constexpr std::size_t kMaxOutputBytes = std::size_t{512} << 20;
constexpr std::size_t kMaxQuotedErrorBytes = 300;

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    }
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close_end(ends_[0]);
    close_end(ends_[1]);
  }

  int reader() const { return ends_[0]; }  ///< Negative once all has been read.
  int writer() const { return ends_[1]; }
  void close_writer() { close_end(ends_[1]); }

  void read_into(std::string& text) {
    std::array<char, 1 << 16> buffer;
    const ssize_t size = read(reader(), buffer.data(), buffer.size());
    if (size > 0) {
      text.append(buffer.data(), static_cast<std::size_t>(size));
    } else if (size == 0 || errno != EINTR) {
      close_end(ends_[0]);
    }
  }

 private:
  static void close_end(int& end) {
    if (end >= 0) {
      close(std::exchange(end, -1));
    }
  }

  std::array<int, 2> ends_{-1, -1};
};

std::vector<char*> as_c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// A process in a group of its own, which is killed unless it was seen to end.
class Child {
 public:
  Child(const Command& command, int output, int errors) {
    std::vector<std::string> words = command.words;
    std::vector<std::string> variables;
    for (const auto& [name, value] : command.environment) {
      variables.push_back(fmt::format("{}={}", name, value));
    }
    const std::vector<char*> word_pointers = as_c_strings(words);
    const std::vector<char*> variable_pointers = as_c_strings(variables);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
#if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 34
    // Or a command that hangs would hold the daemon's port and connections open.
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int error = posix_spawnp(&id_, word_pointers.front(), &files, &attributes,
                                   word_pointers.data(), variable_pointers.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
      throw std::system_error(error, std::generic_category(), "cannot run " + words.front());
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (!has_ended_) {
      kill(-id_, SIGKILL);
      waitpid(id_, nullptr, 0);
    }
  }

  /// As `waitpid` gives it. Nothing while the process runs.
  std::optional<int> status() {
    int result = 0;
    has_ended_ = waitpid(id_, &result, WNOHANG) != 0;
    return has_ended_ ? std::optional{result} : std::nullopt;
  }

 private:
  pid_t id_ = 0;
  bool has_ended_ = false;
};

std::string describe_exit(int status, std::string_view errors) {
  errors = trim(errors);
  errors.remove_prefix(errors.rfind('\n') + 1);
  return fmt::format("{} {}{}{}", WIFEXITED(status) ? "exited with" : "was ended by signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                     errors.empty() ? "" : ": ", to_valid_utf8(errors, kMaxQuotedErrorBytes));
}

}  // namespace

Environment inherited_environment() {
  Environment environment = process_environment();
  std::erase_if(environment,
                [](const auto& each) { return each.first.starts_with("FLEETPULSE_"); });
  return environment;
}

std::string output_of(const Command& command, const std::stop_token& stop) {
  const auto fail = [&](std::string_view complaint) {
    return std::runtime_error(fmt::format("{} {}", command.words.front(), complaint));
  };
  const auto deadline = std::chrono::steady_clock::now() + command.timeout;
  std::array<Pipe, 2> pipes;  // stdout and stderr.
  std::array<std::string, 2> texts;
  Child child(command, pipes[0].writer(), pipes[1].writer());
  pipes[0].close_writer();
  pipes[1].close_writer();

  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline) {
    const bool is_read = pipes[0].reader() < 0 && pipes[1].reader() < 0;
    if (const std::optional<int> status = is_read ? child.status() : std::nullopt) {
      if (*status != 0) {
        throw fail(describe_exit(*status, command.may_print_secrets ? "" : texts[1]));
      }
      return std::move(texts[0]);
    }
    std::array<pollfd, 2> polled{{{pipes[0].reader(), POLLIN}, {pipes[1].reader(), POLLIN}}};
    poll(polled.data(), polled.size(), /*timeout=*/is_read ? 2 : 200);
    for (std::size_t index = 0; index < pipes.size(); ++index) {
      if (polled[index].revents != 0) {
        pipes[index].read_into(texts[index]);
      }
    }
    if (texts[0].size() + texts[1].size() > kMaxOutputBytes) {
      throw fail(fmt::format("printed over {} MiB", kMaxOutputBytes >> 20));
    }
  }
  throw fail(fmt::format("did not finish within {:g} s", to_seconds(command.timeout)));
}

}  // namespace fleetpulse::collectors
