#include "daemon/ingest/migration.h"

#include <fmt/core.h>
#include <rocksdb/db.h>

#include <filesystem>

#include "base/log.h"
#include "connectors/formats/native/redaction.h"
#include "state/fold/pipeline.h"
#include "state/store/database.h"
#include "state/store/format_version.h"
#include "state/tables/fields.h"
#include "state/tables/schema.h"

namespace fleetpulse::ingest {
namespace {

/// Comes before the first write, since an older release would misread the new records.
void raise_format(const state::Store& store) {
  const auto data_dir =
      std::filesystem::path{store.view().database()->rocks()->GetName()}.parent_path();
  if (const int format = state::stored_format(data_dir).value_or(state::kFormatVersion);
      format < state::kFormatVersion) {
    log(LogLevel::kInfo, fmt::format("migrating the store in {} from format {} to {}",
                                     data_dir.string(), format, state::kFormatVersion));
    state::write_format_version(data_dir);
  }
}

/// Format 1 has rejected input whole, secrets included.
void redact_rejections(state::Store& store) {
  const state::KeyRange rows = state::kRejected.under(state::kNoCluster);
  state::kRejected.scan(store.snapshot(), rows, [&](auto id, state::RejectedInput&& input) {
    if (formats::redact(input.rejection)) {
      state::kRejected.put(store, state::kNoCluster, id, input);
    }
  });
  // Compact even if nothing changed just now: the last run may have crashed after its commit, with
  // the old values still in the files.
  if (store.can_commit() && state::has_rows(store.view(), rows)) {
    store.commit();
    store.view().database()->compact(rows.from, rows.to);
  }
}

/// Format 1 has a sealed stretch's times and steps in full.
void pack_sealed_stretches(state::Store& store) {
  constexpr std::size_t kMostUncommittedBytes = 64 << 20;
  const state::View before = store.snapshot();
  state::kClusters.scan_keys(
      before, state::kClusters.under(state::kNoCluster), [&](state::Name cluster) {
        const state::KeyRange rows = state::kSealedStretches.under(cluster);
        before.scan(rows.from, rows.to, [&](std::string_view key, std::string_view bytes) {
          if (!bytes.starts_with(state::kInDifferences)) {
            store.put(key, state::encode(state::Parser{bytes}.read<state::SealedStretch>()));
          }
          if (store.can_commit() && store.uncommitted_bytes() > kMostUncommittedBytes) {
            store.commit();
          }
          return true;
        });
      });
}

}  // namespace

state::Store& migrated(state::Store& store, const Rules& rules) {
  if (store.can_commit()) {
    raise_format(store);
  }
  if (state::needs_rebuild(store.view(), rules)) {
    redact_rejections(store);
    pack_sealed_stretches(store);
  }
  return store;
}

}  // namespace fleetpulse::ingest
