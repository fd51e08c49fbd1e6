#include "daemon/collect/cursor_file.h"

#include <fmt/core.h>

#include "base/files.h"
#include "events/job_list.h"

namespace fleetpulse::collect {

CursorFile::CursorFile(const std::filesystem::path& data_dir, const collectors::Settings& settings,
                       std::string_view destination) {
  const std::string route =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", name_of(settings.type), settings.url,
                  settings.slurm_conf.string(), settings.kubeconfig.string(), settings.context,
                  settings.selector, destination);
  path_ = data_dir / kCursorFolder / fmt::format("{}-{:08x}", settings.name, hash_of_job(route));
}

std::string CursorFile::load() const {
  return std::filesystem::exists(path_) ? read_file(path_) : "";
}

void CursorFile::save(std::string_view cursor) const {
  replace_file(path_, cursor);
}

}  // namespace fleetpulse::collect
