#include "state/history/purge.h"

#include "state/store/database.h"
#include "state/tables/history.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {

bool Purge::run_if_due(Store& store) {
  may_be_due_ = may_be_due_ && store.can_commit() && kPurgeDue.contains(store.view(), kNoCluster);
  if (!may_be_due_) {
    return false;
  }
  const Database& database = *store.view().database();
  erased_by_version_ = erased_by_version_.value_or(database.version());
  if (database.oldest_version_in_use() < *erased_by_version_) {
    return false;
  }
  database.compact("", "\xff");
  kPurgeDue.erase(store, kNoCluster);
  return true;
}

}  // namespace fleetpulse::state
