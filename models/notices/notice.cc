#include "models/notices/notice.h"

namespace fleetpulse::notices {

Fingerprint revision_of(const Notice& notice) {
  return fingerprint_of(
      {name_of(notice.kind), name_of(notice.severity), name_of(notice.state), notice.job,
       notice.user, notice.team, notice.node, notice.cause ? name_of(*notice.cause) : "",
       std::to_string(notice.xid.value_or(0)), std::to_string(notice.job_count),
       notice.merged_into},
      notice.time);
}

}  // namespace fleetpulse::notices
