#include "daemon/notices/shared_log.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/log.h"
#include "daemon/service/process.h"

namespace fleetpulse::notices {
namespace {

/// How often to save when only the coverage has moved, or the last save failed.
constexpr Duration kIdleSaveInterval = kMinute;

std::int64_t count_unsent(const Entries& entries, const NotifySettings& receiver,
                          Sequence delivered) {
  return std::ranges::count_if(entries, [&](const auto& entry) {
    return entry->sequence > delivered && receiver.filter.matches(entry->notice);
  });
}

bool mask_entry(Entry& entry, const ErasedUsers& users) {
  Notice& notice = entry.notice;
  bool has_changed = users.mask_owner(notice.user, notice.team);
  for (AffectedJob& job : notice.jobs) {
    has_changed |= users.mask_owner(job.user, job.team);
  }
  for (Routing& routing : entry.routings) {
    has_changed |= users.mask_owner(routing.user, routing.team);
  }
  if (notice.user == kErasedUser) {
    has_changed |= users.mask_words(notice.summary);
  } else if (has_changed) {
    users.mask_names(notice.summary);
  }
  return has_changed;
}

}  // namespace

SharedLog::SharedLog(const Config& config) : receivers_(config.notify), file_(config.data_dir) {
  const Lock lock(mutex_);
  state::SavedNotices saved = file_.load();
  is_new_ = saved.log_id.empty();
  id_ = is_new_ ? to_id(std::random_device{}()).substr(8) : saved.log_id;
  log_ = NoticeLog(saved.entries, std::move(saved.coverage));
  for (const NotifySettings& receiver : receivers_) {
    // A new receiver gets what happens from now on.
    delivered_[receiver.name] =
        saved.delivered.try_emplace(receiver.name, log_.last_sequence()).first->second;
  }
}

void SharedLog::change(const std::function<void(NoticeLog&)>& how) {
  const Lock lock(mutex_);
  how(log_);
  NoticeLog::Changes changes = log_.take_changes();
  for (const NotifySettings& receiver : receivers_) {
    evicted_unsent_[receiver.name] +=
        count_unsent(changes.evicted, receiver, delivered_.at(receiver.name));
  }
  if (!changes.written.empty() || log_.coverage().size() != clusters_saved_ ||
      std::chrono::abs(service::wall_clock() - saved_at_) >= kIdleSaveInterval) {
    save(std::move(changes.written));
  }
}

void SharedLog::mask(const ErasedUsers& users) {
  const Lock lock(mutex_);
  if (users.empty() || (is_new_ && log_.last_sequence() == 0)) {
    return;
  }
  Entries entries = log_.after(0);
  for (std::shared_ptr<const Entry>& entry : entries) {
    if (Entry masked = *entry; mask_entry(masked, users)) {
      entry = std::make_shared<const Entry>(std::move(masked));
    }
  }
  log_ = NoticeLog(entries, log_.coverage());
  // The file also has notices that were replaced or evicted since it was last written whole.
  file_.replace({id_, std::move(entries), log_.coverage(), delivered_});
}

Entries SharedLog::after(Sequence sequence) const {
  const Lock lock(mutex_);
  return log_.after(sequence);
}

Sequence SharedLog::delivered_to(const std::string& receiver) const {
  const Lock lock(mutex_);
  return delivered_.at(receiver);
}

void SharedLog::set_delivered(const std::string& receiver, Sequence sequence) {
  const Lock lock(mutex_);
  if (std::exchange(delivered_.at(receiver), sequence) != sequence && is_saved_) {
    save({});
  }
}

void SharedLog::add_health(metrics::NoticeHealth& health) const {
  const Entries entries = after(0);
  for (const auto& entry : entries) {
    health.open[entry->notice.kind] += entry->notice.is_open() ? 1 : 0;
  }
  for (const NotifySettings& receiver : receivers_) {
    health.receivers[receiver.name].pending =
        count_unsent(entries, receiver, delivered_to(receiver.name));
  }
  const Lock lock(mutex_);
  health.is_saved = is_saved_;
  for (const auto& [name, count] : evicted_unsent_) {
    health.receivers[name].dropped += count;
  }
}

void SharedLog::save(Entries written) {
  saved_at_ = service::wall_clock();
  clusters_saved_ = log_.coverage().size();
  try {
    if (file_.needs_replacing()) {
      file_.replace({id_, log_.after(0), log_.coverage(), delivered_});
    } else {
      file_.append({id_, std::move(written), log_.coverage(), delivered_});
    }
    is_saved_ = true;
  } catch (const std::exception& error) {
    if (std::exchange(is_saved_, false)) {
      log(LogLevel::kWarning, std::string("notices may repeat after a restart: ") + error.what());
    }
  }
}

}  // namespace fleetpulse::notices
