#include "state/history/edits.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "events/node_name.h"
#include "models/cost/closing.h"
#include "state/history/job_owners.h"
#include "state/history/sampled_hours.h"
#include "state/history/sealed_jobs.h"
#include "state/history/withdrawals.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

/// Passes on the edits that matter.
class Editor {
 public:
  Editor(const Facts& facts, const std::function<void(Edit&)>& visit,
         const std::function<void()>& settle)
      : facts_(facts), visit_(visit), settle_(settle) {}

  void begin_kind(FactKind kind) {
    if (std::exchange(kind_, kind) != kind) {
      settle_();
    }
  }

  void for_each_subject(FactKind kind, const std::function<void(Name)>& visit) {
    begin_kind(kind);
    for (auto subject = facts_.subject_after(kind, ""); subject;
         subject = facts_.subject_after(kind, *subject)) {
      visit(*subject);
    }
  }

  void offer(Edit& edit) const {
    if (edit.changes_anything() || edit.seal == Edit::Seal::kInTheWay ||
        !edit.still_named.empty()) {
      visit_(edit);
    }
  }

 private:
  const Facts& facts_;
  const std::function<void(Edit&)>& visit_;
  const std::function<void()>& settle_;
  FactKind kind_ = FactKind::kJob;
};

/// A job is read again whole, since any event may change what all the later ones mean.
Edit begin_edit(const Facts& facts, FactKind kind, Name subject, TimeRange hours) {
  using enum FactKind;
  Edit edit{kind, std::string{subject},
            kind == kNode || kind == kBoard || kind == kFeed ? hours : TimeRange{}};
  edit.kept = facts.reported(kind, subject, edit.hours);
  if (kind == kJob && kJobSeals.contains(facts.view(), facts.cluster(), subject)) {
    edit.seal = kSealedWithReports.contains(facts.view(), facts.cluster(), subject)
                    ? Edit::Seal::kDropped
                    : Edit::Seal::kKept;
  }
  return edit;
}

void take_out(Edit& edit, const auto& is_unwanted) {
  edit.events_changed += static_cast<std::int64_t>(std::erase_if(edit.kept, [&](const Event& each) {
    const bool goes = is_unwanted(each);
    if (goes) {
      edit.erased.include(each);
      edit.erased_hours.insert(floor_to(time_of(each), kHour));
      edit.highest_revision = std::max(edit.highest_revision, revision_of(each));
    }
    return goes;
  }));
}

void edit_for_undo(const Facts& facts, const std::string& import, Editor& editor) {
  std::map<std::pair<FactKind, std::string>, TimeRange> touched;
  kReportsOfImports.scan(
      facts.view(), kReportsOfImports.under(facts.cluster(), Name{import}),
      [&](Name, std::int64_t, const std::vector<std::string>& keys) {
        for (const std::string& key : keys) {
          const auto [kind, subject, hour, sender] = kReports.parts_of(key);
          TimeRange& hours = touched
                                 .try_emplace({static_cast<FactKind>(kind), std::string{subject}},
                                              TimeRange{hour, hour})
                                 .first->second;
          hours = {std::min(hours.from, hour), std::max(hours.to, hour + kHour)};
        }
      });
  for (const auto& [subject, hours] : touched) {
    editor.begin_kind(subject.first);
    Edit edit = begin_edit(facts, subject.first, subject.second, hours);
    take_out(edit, [&](const Event& event) { return event.import_id == import; });
    if (edit.seal == Edit::Seal::kKept && edit.changes_anything()) {
      const TimeRange sealed = *final_stretch(facts.view(), {facts.cluster(), edit.subject});
      if (edit.erased.first_time < sealed.to && edit.erased.last_time() >= sealed.from) {
        edit.seal = Edit::Seal::kInTheWay;
      }
    }
    editor.offer(edit);
  }
}

void erase_sealed(const Facts& facts, TimeRange range, Edit& edit) {
  const JobKey key{facts.cluster(), edit.subject};
  const TimeRange sealed = *final_stretch(facts.view(), key);
  if (range.from <= sealed.from && sealed.to <= range.to) {
    edit.seal = Edit::Seal::kDropped;
    for (const Event& event : sealed_as_events(facts.view(), key)) {
      edit.erased.include(event);
      ++edit.events_changed;
    }
  } else if (range.from < sealed.to && sealed.from < range.to) {
    edit.seal = Edit::Seal::kInTheWay;
  }
}

void erase_samples_of(const Facts& facts, const std::string& node, HistoryChange erasure,
                      Editor& editor) {
  erasure.node = node;  // Stored samples have no other spelling of it.
  editor.begin_kind(FactKind::kSampledHour);
  for (const Time hour : sampled_hours(facts.view(), facts.cluster(), node, erasure.range())) {
    Edit edit = begin_edit(facts, FactKind::kSampledHour, SampledHour{node, hour}.name(), {});
    take_out(edit, [&](const Event& event) { return erases(erasure, event); });
    editor.offer(edit);
  }
}

void edit_for_erasure(const Facts& facts, const HistoryChange& erasure, Editor& editor) {
  const TimeRange range = erasure.range();
  const TimeRange hours{floor_to(range.from, kHour), ceil_to(range.to, kHour)};
  const auto erase_from = [&](FactKind kind, Name subject) {
    editor.begin_kind(kind);
    Edit edit = begin_edit(facts, kind, subject, hours);
    take_out(edit, [&](const Event& event) { return erases(erasure, event); });
    if (edit.seal == Edit::Seal::kKept) {
      erase_sealed(facts, range, edit);
    }
    editor.offer(edit);
  };
  if (erasure.is_cluster_wide()) {
    for (const FactKind kind : all_values<FactKind>()) {
      if (kind != FactKind::kParent && kind != FactKind::kSampledHour) {
        editor.for_each_subject(kind, [&](Name subject) { erase_from(kind, subject); });
      }
    }
    for (const std::string& node : sampled_nodes(facts.view(), facts.cluster())) {
      erase_samples_of(facts, node, erasure, editor);
    }
  }
  if (!erasure.job.empty()) {
    erase_from(FactKind::kJob, erasure.job);
  }
  if (!erasure.node.empty()) {
    const Name short_name = short_node_name(erasure.node);
    const std::vector full_names = full_names_of(facts.view(), facts.cluster(), short_name);
    std::set<Name> stored_under{full_names.begin(), full_names.end()};
    stored_under.insert({short_name, erasure.node});
    for (const Name node : stored_under) {
      erase_from(FactKind::kNode, node);
    }
    const std::string its_name = stored_node_name(facts.view(), facts.cluster(), erasure.node);
    for (const Name node : stored_under) {
      if (node == its_name || erasure.node == short_name) {
        erase_samples_of(facts, std::string{node}, erasure, editor);
      }
    }
  }
  if (!erasure.board.empty()) {
    erase_from(FactKind::kBoard, erasure.board);
  }
}

bool mask_charges(cost::Charges& charges, const ErasedUsers& users) {
  bool has_changed = false;
  for (const auto& [owner, charge] : std::exchange(charges, {})) {
    cost::Owner masked = owner;
    has_changed |= users.mask_owner(masked[cost::Dimension::kUser], masked[cost::Dimension::kTeam]);
    if (masked[cost::Dimension::kUser] == kErasedUser) {
      has_changed |= users.mask_words(masked[cost::Dimension::kClass]);
    }
    charges[masked].add(charge, 1);
  }
  return has_changed;
}

/// The closing that `parts` make, if they are all there and it names one of `users`.
std::optional<cost::Closing> masked_closing(const std::vector<Event>& parts,
                                            const ErasedUsers& users) {
  std::map<std::int64_t, std::string> pieces;
  for (const Event& event : parts) {
    const auto& closed = std::get<ClosedStatementPart>(event.body);
    pieces[closed.part] = closed.text;
  }
  std::string text;
  for (const auto& [part, piece] : pieces) {
    text += piece;
  }
  std::string_view by_job = text;
  take_until(by_job, '\n');
  const auto& first = std::get<ClosedStatementPart>(parts.front().body);
  std::optional closing =
      std::ssize(pieces) == first.parts ? cost::parse_closing(by_job) : std::nullopt;
  if (!closing) {
    return std::nullopt;
  }
  closing->time = first.time;
  bool has_changed = mask_charges(closing->bill.held, users);
  for (auto& [month, charges] : closing->bill.adjustments) {
    has_changed |= mask_charges(charges, users);
  }
  return has_changed ? closing : std::nullopt;
}

void edit_for_user(const Facts& facts, const ErasedUsers& users, Editor& editor) {
  using enum FactKind;
  editor.for_each_subject(kJob, [&](Name job) {
    Edit edit = masked_job(facts, job, users);
    editor.offer(edit);
  });
  editor.for_each_subject(kNode, [&](Name node) {
    Edit edit{kNode, std::string{node}};
    for (Event& event : facts.stored(kNode, node)) {
      if (auto& its = std::get<NodeEvent>(event.body);
          users.mask_names(its.reason) || users.mask_names(its.message)) {
        edit.still_named.insert("the events of node " + edit.subject);
      }
    }
    editor.offer(edit);
  });
  editor.for_each_subject(kLists, [&](Name subject) {
    Edit edit = begin_edit(facts, kLists, subject, {});
    for (Event& event : edit.kept) {
      edit.events_changed += users.mask(event) ? 1 : 0;
    }
    editor.offer(edit);
  });
  editor.for_each_subject(kClosing, [&](Name month) {
    Edit edit = masked_closings(facts, month, users);
    editor.offer(edit);
  });
}

}  // namespace

void for_each_edit_of(const Facts& facts, const Subject& subject,
                      const std::function<bool(const Event&)>& is_erased,
                      const std::function<void(Edit&)>& visit) {
  const auto erase_from = [&](FactKind kind, Name name) {
    Edit edit = begin_edit(facts, kind, name, {});
    take_out(edit, is_erased);
    visit(edit);
  };
  if (subject.kind == Subject::Kind::kJob) {
    erase_from(FactKind::kJob, subject.name);
    return;
  }
  erase_from(FactKind::kNode, subject.name);
  for (const Time hour : sampled_hours(facts.view(), facts.cluster(), subject.name)) {
    erase_from(FactKind::kSampledHour, SampledHour{subject.name, hour}.name());
  }
}

Edit masked_job(const Facts& facts, Name job, const ErasedUsers& users) {
  const JobKey key{facts.cluster(), job};
  Edit edit = begin_edit(facts, FactKind::kJob, job, {});
  JobOwners owners(facts.view(), key);
  for (const Event& event : edit.kept) {
    if (const auto* const message = std::get_if<JobMessage>(&event.body)) {
      owners.add(message->event);
    }
  }
  const bool is_theirs = owners.has_any_of(users);
  const auto note_if_named = [&](Name noun, const std::string& name) {
    if (std::string masked = name; is_theirs && users.mask_words(masked)) {
      edit.still_named.insert(std::string{noun} + name);
    }
  };
  note_if_named("job ", edit.subject);
  for (Event& event : edit.kept) {
    auto* const message = std::get_if<JobMessage>(&event.body);
    if (message == nullptr) {
      edit.events_changed += users.mask(event) ? 1 : 0;
      continue;
    }
    edit.events_changed += owners.mask(message->event, users) ? 1 : 0;
    note_if_named("pod ", message->event.pod);
    if (const auto& stated = message->event.descriptors) {
      note_if_named("team ", stated->team);
    }
  }
  if (edit.seal == Edit::Seal::kKept) {
    edit.sealed_rows = masked_seal(facts.view(), key, users);
  }
  return edit;
}

Edit masked_closings(const Facts& facts, Name month, const ErasedUsers& users) {
  Edit edit = begin_edit(facts, FactKind::kClosing, month, {});
  std::map<std::tuple<std::string, Time, std::string>, std::vector<Event>> closings;
  for (Event& event : std::exchange(edit.kept, {})) {
    const auto& closed = std::get<ClosedStatementPart>(event.body);
    std::vector<Event>& parts = closings[{event.import_id, closed.time, closed.id}];
    parts.push_back(std::move(event));
  }
  for (const auto& [key, parts] : closings) {
    if (const std::optional closing = masked_closing(parts, users)) {
      ++edit.events_changed;
      for (ClosedStatementPart& part : cost::to_parts(edit.subject, *closing)) {
        edit.kept.emplace_back(parts.front()).body = std::move(part);
      }
    } else {
      edit.kept.insert(edit.kept.end(), parts.begin(), parts.end());
    }
  }
  return edit;
}

void for_each_edit(const Facts& facts, const Event& change, const ErasedUsers& users,
                   const std::function<void(Edit&)>& visit, const std::function<void()>& settle) {
  Editor editor(facts, visit, settle);
  const auto& what = std::get<HistoryChange>(change.body);
  if (what.action == HistoryAction::kUndo) {
    edit_for_undo(facts, what.id, editor);
  } else if (!what.user_digest.empty()) {
    edit_for_user(facts, users, editor);
  } else if (change.cluster == facts.cluster()) {
    edit_for_erasure(facts, what, editor);
  }
}

}  // namespace fleetpulse::state
