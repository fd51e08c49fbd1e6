#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <streambuf>
#include <string>

namespace fleetpulse::cli {

/// Reads a file or a pipe and, once that has taken half a second, shows how far it has come.
class ProgressBuffer : public std::streambuf {
 public:
  /// Takes over `descriptor`.
  ProgressBuffer(int descriptor, std::string name);
  ProgressBuffer(const ProgressBuffer&) = delete;
  ProgressBuffer& operator=(const ProgressBuffer&) = delete;
  ~ProgressBuffer() override;

 protected:
  int_type underflow() override;

 private:
  using Clock = std::chrono::steady_clock;

  std::string progress(Clock::duration elapsed) const;

  int descriptor_;
  std::string name_;
  std::int64_t size_bytes_ = 0;  // 0 for a pipe.
  std::int64_t read_bytes_ = 0;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_showing_;
  std::array<char, std::size_t{64} * 1024> bytes_{};
};

}  // namespace fleetpulse::cli
