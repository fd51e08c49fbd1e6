#include "cli/progress_buffer.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "answers/text.h"
#include "cli/console.h"

namespace fleetpulse::cli {
namespace {

using namespace std::chrono_literals;

std::string megabytes(std::int64_t bytes) {
  return answers::number(static_cast<double>(bytes) / 1e6) + " MB";
}

}  // namespace

ProgressBuffer::ProgressBuffer(int descriptor, std::string name)
    : descriptor_(descriptor),
      name_(std::move(name)),
      // Show no progress for input that is typed at a terminal.
      next_showing_(isatty(descriptor) != 0 ? Clock::time_point::max() : began_ + 500ms) {
  if (struct stat status{}; fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    size_bytes_ = status.st_size;
  }
}

ProgressBuffer::~ProgressBuffer() {
  show_progress("");
  close(descriptor_);
}

ProgressBuffer::int_type ProgressBuffer::underflow() {
  const ssize_t length = TEMP_FAILURE_RETRY(read(descriptor_, bytes_.data(), bytes_.size()));
  if (length < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + name_);
  }
  if (length == 0) {
    return traits_type::eof();
  }
  read_bytes_ += length;
  if (const Clock::time_point now = Clock::now(); now >= next_showing_) {
    next_showing_ = now + 200ms;
    show_progress(progress(now - began_));
  }
  setg(bytes_.data(), bytes_.data(), bytes_.data() + length);
  return traits_type::to_int_type(bytes_.front());
}

std::string ProgressBuffer::progress(Clock::duration elapsed) const {
  if (read_bytes_ > size_bytes_) {
    return fmt::format("Read {} of {}", megabytes(read_bytes_), name_);
  }
  const double share = static_cast<double>(read_bytes_) / static_cast<double>(size_bytes_);
  const auto left = std::chrono::ceil<std::chrono::seconds>(elapsed * (1 / share - 1));
  return fmt::format("Read {:.0f}% of {}, {} s left: {}", share * 100, megabytes(size_bytes_),
                     left.count(), name_);
}

}  // namespace fleetpulse::cli
