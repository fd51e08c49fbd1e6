#include "models/notices/filter.h"

#include <algorithm>

#include "models/notices/notice.h"
#include "models/team_path.h"

namespace fleetpulse::notices {

bool Filter::matches(const Notice& notice) const {
  const auto allows = [](const auto& wanted, const auto& value) {
    return wanted.empty() || std::ranges::count(wanted, value) > 0;
  };
  const auto allows_owner = [&](const std::string& user, const std::string& team) {
    const auto includes_team = [&](const std::string& path) { return is_within_team(team, path); };
    return allows(users, user) && (teams.empty() || std::ranges::any_of(teams, includes_team));
  };
  return allows(kinds, notice.kind) && allows(clusters, notice.cluster) &&
         (!is_about_jobs(notice.kind) || notice.gpus.value_or(0) >= min_gpus) &&
         (allows_owner(notice.user, notice.team) ||
          std::ranges::any_of(notice.jobs, [&](const AffectedJob& job) {
            return allows_owner(job.user, job.team);
          }));
}

}  // namespace fleetpulse::notices
