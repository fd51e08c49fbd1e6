#include "base/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

namespace fleetpulse {
namespace {

[[noreturn]] void fail_on_file(const std::string& action, const std::filesystem::path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action + " " + path.string());
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file) {
    fail_on_file("read", path);
  }
  return (std::ostringstream{} << file.rdbuf()).str();
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::create_directories(path.parent_path());
  const std::filesystem::path draft = path.string() + ".tmp";
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(draft.c_str(), "wbe")};
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0 || ::fsync(fileno(file.get())) != 0) {
    fail_on_file("write", draft);
  }
  std::filesystem::rename(draft, path);
}

}  // namespace fleetpulse
