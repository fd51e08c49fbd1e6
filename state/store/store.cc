#include "state/store/store.h"

#include <fmt/core.h>

#include "base/threads/abandonment.h"
#include "state/store/database.h"
#include "state/store/format_version.h"
#include "state/store/overlay.h"

namespace fleetpulse::state {

std::optional<std::string> View::get(std::string_view key) const {
  AbandonmentCheck::poll();
  if (elsewhere_) {
    return elsewhere_->get(key);
  }
  if (const std::optional row = written_->find(key)) {
    return std::optional<std::string>{row->value};
  }
  return committed_ ? committed_->get(key) : std::nullopt;
}

void View::scan(std::string_view from, std::string_view to, const Visitor& visit) const {
  AbandonmentCheck::poll();
  if (elsewhere_) {
    elsewhere_->scan(from, to, visit);
    return;
  }
  Overlay::Cursor written = written_->from(from);
  std::string past_first;
  const auto visit_written_before = [&](std::string_view key) {
    for (; !written.at_end() && written->key < key; written.next()) {
      if (written->value && !visit(written->key, *written->value)) {
        return false;
      }
    }
    return true;
  };
  // RocksDB's iterator steps over every key that was committed after this view was made. Stop the
  // first scan at the overlay's first key, so that a search for just the next key stays cheap.
  if (committed_ && !written.at_end() && written->key < to) {
    if (!committed_->scan(from, written->key, visit)) {
      return;
    }
    from = written->key;
    if (written->value && !visit(from, *written->value)) {
      return;
    }
    written.next();
    past_first = std::string{from} + '\0';
    from = past_first;
  }
  const auto visit_committed = [&](std::string_view key, std::string_view value) {
    if (!visit_written_before(key)) {
      return false;
    }
    const bool is_overwritten = !written.at_end() && written->key == key;
    return is_overwritten || visit(key, value);
  };
  if (!committed_ || committed_->scan(from, to, visit_committed)) {
    visit_written_before(to);
  }
}

Store::Store() {
  view_.written_ = std::make_shared<Overlay>();
}

Store::Store(const std::filesystem::path& data_dir, Access access, rocksdb::Env* env) : Store() {
  if (!has_store(data_dir)) {
    if (access != Access::kCreate) {
      throw StoreError(fmt::format("there is no store in {}", data_dir.string()));
    }
    write_format_version(data_dir);
  }
  can_commit_ = access != Access::kReadOnly;
  view_.committed_ = Database::open(data_dir / "rocksdb", /*read_only=*/!can_commit_, env);
}

Store::~Store() = default;

View Store::snapshot() const {
  if (view_.committed_) {
    view_.committed_->drop_idle_cursors();
  }
  View copy = view_;
  copy.written_ = view_.written_->snapshot();
  return copy;
}

void Store::put(std::string_view key, std::string_view value) {
  view_.written_->write(key, value);
}

void Store::erase(std::string_view key) {
  if (view_.committed_) {
    view_.written_->write(key, std::nullopt);
  } else {
    view_.written_->forget(key);
  }
}

void Store::commit() {
  if (can_commit_ && uncommitted_bytes() > 0) {
    if (before_commit_) {
      before_commit_();
    }
    view_.committed_ = view_.committed_->commit(*view_.written_);
    view_.written_->clear();
  }
}

void Store::visit_uncommitted(
    const std::function<void(std::string_view, std::optional<std::string_view>)>& visit) const {
  for (Overlay::Cursor row = view_.written_->from(""); !row.at_end(); row.next()) {
    visit(row->key, row->value);
  }
}

void Store::write_through(std::string_view key, std::string_view value) {
  if (!can_commit_) {
    return;
  }
  try {
    view_.committed_->write_through(key, value);
  } catch (const DiskFull&) {
    erase(key);  // It may be in the log. This also makes the next commit test the disk.
    throw;
  }
}

void Store::sync() {
  if (can_commit_) {
    view_.committed_->sync();
  }
}

void Store::check_in_place() const {
  if (can_commit_) {
    view_.committed_->check_in_place();
  }
}

std::size_t Store::uncommitted_bytes() const {
  return view_.written_->bytes();
}

std::optional<std::uint64_t> Store::free_disk_bytes() const {
  return view_.committed_ ? view_.committed_->free_disk_bytes() : std::nullopt;
}

}  // namespace fleetpulse::state
