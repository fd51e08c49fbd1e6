#include "daemon/ingest/journal.h"

#include <utility>

#include "connectors/formats/native/encoder.h"
#include "connectors/formats/settings.h"
#include "state/tables/schema.h"

namespace fleetpulse::ingest {
namespace {

using state::kJournal;
using state::kNoCluster;

constexpr std::size_t kMaxEntryBytes = 4 << 20;
/// In place of an input format, marks an entry that holds one encoded RejectedInput.
constexpr std::string_view kRejectionFormat = "rejection";

}  // namespace

void Journal::begin_body(const formats::DecodeOptions& options) {
  options_ = &options;
  events_.clear();
}

void Journal::add(const Event& event) {
  formats::append_json(event, events_);
  events_ += '\n';
  if (events_.size() > kMaxEntryBytes) {
    end_body();
  }
}

void Journal::add(const state::RejectedInput& input) {
  write(kRejectionFormat, state::encode(input));
}

void Journal::end_body() {
  if (!events_.empty()) {
    write(name_of(formats::Format::kJson), std::exchange(events_, {}));
  }
}

void Journal::write(std::string_view format, std::string bytes) {
  store_.write_through(kJournal.key(kNoCluster, ++last_id_),
                       state::encode(state::JournalEntry{
                           std::move(bytes), options_->arrival, options_->cluster,
                           options_->time_zone, std::string{format}, save_source(*options_)}));
  kJournal.erase(store_, kNoCluster, last_id_);
}

void Journal::replay(
    const std::function<void(std::string_view, const formats::DecodeOptions&)>& ingest,
    const std::function<void(const state::RejectedInput&)>& keep) {
  const auto read = [&](std::int64_t id, const state::JournalEntry& entry) {
    if (const auto format = from_name<formats::Format>(entry.format)) {
      ingest(entry.bytes,
             formats::configure({entry.arrival, entry.cluster, entry.time_zone, *format},
                                formats::parse_settings(entry.source_settings)));
    } else {
      keep(state::decode<state::RejectedInput>(entry.bytes));
    }
    kJournal.erase(store_, kNoCluster, id);
    last_id_ = id;
  };
  kJournal.scan(store_.snapshot(), kJournal.under(kNoCluster), read);
}

}  // namespace fleetpulse::ingest
