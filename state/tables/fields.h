#pragma once

// The fields of every stored record, in their stored order. This is the store's format: add a field
// at the end of its list, and never remove one, reorder them, or change a default.

#include "events/event.h"
#include "events/log_position.h"
#include "models/goodput/account.h"
#include "models/goodput/listings.h"
#include "models/goodput/timeline_reader.h"
#include "models/power/board_summary.h"
#include "models/power/energy.h"
#include "models/reliability/node_reader.h"
#include "models/reliability/node_status.h"
#include "models/throughput/sample.h"
#include "state/tables/cluster_info.h"
#include "state/tables/codec.h"
#include "state/tables/gpu_samples.h"
#include "state/tables/history.h"
#include "state/tables/interruption_record.h"
#include "state/tables/records.h"
#include "state/tables/rejected_input.h"
#include "state/tables/sealed_stretch.h"

namespace fleetpulse::state {

using namespace goodput;
using namespace reliability;
using power::BoardSummary;
using throughput::Sample;

// Facts

/// Events are stored by the numbers in their declarations (events/declaration.h).
template <events::Declared Struct>
inline constexpr auto kFields<Struct> = events::kMembers<Struct>;

/// The body is stored by its position in `Event::body`.
template <>
inline constexpr auto kFields<Event> =
    std::tuple{&Event::body, &Event::cluster, &Event::says_default, &Event::full_node_names,
               &Event::was_assigned};

template <>
inline constexpr auto kFields<ListStamp> = std::tuple{&ListStamp::time, &ListStamp::entries};

template <>
inline constexpr auto kFields<LatestListing> =
    std::tuple{&LatestListing::stamp,  &LatestListing::scheduler,   &LatestListing::reason,
               &LatestListing::filter, &LatestListing::filtered_at, &LatestListing::expected_start};

template <>
inline constexpr auto kFields<JobListings> = std::tuple{
    &JobListings::running,      &JobListings::waiting,         &JobListings::last_running,
    &JobListings::last_waiting, &JobListings::first_held,      &JobListings::last_held,
    &JobListings::inferred,     &JobListings::unsettled_until, &JobListings::awaits_list};

template <>
inline constexpr auto kFields<FeedMinute> =
    std::tuple{&FeedMinute::time,           &FeedMinute::has_poll,       &FeedMinute::has_meter,
               &FeedMinute::has_other_sign, &FeedMinute::jobs_reporting, &FeedMinute::jobs_ended};

template <>
inline constexpr auto kFields<Silence> = std::tuple{&Silence::from, &Silence::overdue_at};

// Bookkeeping

template <>
inline constexpr auto kFields<TimeRange> = std::tuple{&TimeRange::from, &TimeRange::to};

template <>
inline constexpr auto kFields<ClusterInfo> =
    std::tuple{&ClusterInfo::first_time, &ClusterInfo::last_event, &ClusterInfo::silence};

template <>
inline constexpr auto kFields<Contribution> =
    std::tuple{&Contribution::extent, &Contribution::first, &Contribution::last,
               &Contribution::reports, &Contribution::names_cluster};

template <>
inline constexpr auto kFields<LogPosition> =
    std::tuple{&LogPosition::next_offset, &LogPosition::last_record_hash};

template <>
inline constexpr auto kFields<JournalEntry> =
    std::tuple{&JournalEntry::bytes,     &JournalEntry::arrival, &JournalEntry::cluster,
               &JournalEntry::time_zone, &JournalEntry::format,  &JournalEntry::source_settings};

template <>
inline constexpr auto kFields<Rejection> = std::tuple{
    &Rejection::reason, &Rejection::field, &Rejection::cause, &Rejection::line, &Rejection::text};

template <>
inline constexpr auto kFields<Origin> =
    std::tuple{&Origin::source, &Origin::partition, &Origin::offset};

template <>
inline constexpr auto kFields<RejectedInput> =
    std::tuple{&RejectedInput::origin, &RejectedInput::received, &RejectedInput::rejection};

template <>
inline constexpr auto kFields<XidOverride> =
    std::tuple{&XidOverride::category, &XidOverride::severity, &XidOverride::recovery_action};

// Only the rules that folding depends on: the others apply when a question is asked.
template <>
inline constexpr auto kFields<Rules> = std::tuple{&Rules::clock_skew,
                                                  &Rules::rank_window,
                                                  &Rules::lost_end_gap,
                                                  &Rules::job_expiry,
                                                  &Rules::stall_factor,
                                                  &Rules::stall_excess,
                                                  &Rules::long_tail,
                                                  &Rules::blame_before_progress,
                                                  &Rules::blame_without_progress,
                                                  &Rules::blame_after_stop,
                                                  &Rules::fault_repeat_gap,
                                                  &Rules::xids,
                                                  &Rules::assumed_startup,
                                                  &Rules::assumed_checkpoint_interval,
                                                  &Rules::assumed_checkpoint_cost};

// Faults and power

template <>
inline constexpr auto kFields<FaultId> =
    std::tuple{&FaultId::time, &FaultId::node, &FaultId::gpu, &FaultId::xid, &FaultId::category};

template <>
inline constexpr auto kFields<Finding> = std::tuple{&Finding::check, &Finding::gpu};

template <>
inline constexpr auto kFields<Fault> = std::tuple{&Fault::id,
                                                  &Fault::severity,
                                                  &Fault::last_report,
                                                  &Fault::first_fatal_report,
                                                  &Fault::last_fatal_report,
                                                  &Fault::message,
                                                  &Fault::findings,
                                                  &Fault::usual_action,
                                                  &Fault::stated_action};

template <>
inline constexpr auto kFields<Repair> =
    std::tuple{&Repair::time, &Repair::gpu, &Repair::category, &Repair::check};

template <>
inline constexpr auto kFields<XidGauge> =
    std::tuple{&XidGauge::time, &XidGauge::codes, &XidGauge::codes_before};

template <>
inline constexpr auto kFields<NodeReader> =
    std::tuple{&NodeReader::recent, &NodeReader::state, &NodeReader::gauges};

template <>
inline constexpr auto kFields<NodeStatus> = std::tuple{
    &NodeStatus::from,     &NodeStatus::state,  &NodeStatus::reason,   &NodeStatus::gpus,
    &NodeStatus::hardware, &NodeStatus::driver, &NodeStatus::firmware, &NodeStatus::rack};

template <>
inline constexpr auto kFields<BoardSummary> =
    std::tuple{&BoardSummary::tightest, &BoardSummary::peak, &BoardSummary::last,
               &BoardSummary::max_swing_ratio};

template <>
inline constexpr auto kFields<power::MeteredHour> =
    std::tuple{&power::MeteredHour::joules, &power::MeteredHour::first, &power::MeteredHour::last,
               &power::MeteredHour::spacing, &power::MeteredHour::minutes};

// Attempts

template <>
inline constexpr auto kFields<PodStay> =
    std::tuple{&PodStay::name, &PodStay::node, &PodStay::gpus, &PodStay::indices, &PodStay::during};

template <>
inline constexpr auto kFields<Slice> = std::tuple{
    &Slice::from,          &Slice::to,       &Slice::from_step, &Slice::to_step, &Slice::part,
    &Slice::stalled_share, &Slice::gpus_down};

template <>
inline constexpr auto kFields<Size> = std::tuple{&Size::from, &Size::gpus};

template <>
inline constexpr auto kFields<Placement> = std::tuple{&Placement::from, &Placement::nodes};

template <>
inline constexpr auto kFields<Stretch> =
    std::tuple{&Stretch::from, &Stretch::first_step, &Stretch::last_recount, &Stretch::step_before,
               &Stretch::is_new_training};

template <>
inline constexpr auto kFields<Failure> = std::tuple{
    &Failure::error, &Failure::detail, &Failure::first_failed, &Failure::rank, &Failure::node};

template <>
inline constexpr auto kFields<Stop> = std::tuple{&Stop::kind,          &Stop::time, &Stop::until,
                                                 &Stop::last_progress, &Stop::node, &Stop::failure};

template <>
inline constexpr auto kFields<WarmUp> = std::tuple{&WarmUp::from, &WarmUp::to, &WarmUp::share};

template <>
inline constexpr auto kFields<Ending> = std::tuple{&Ending::stop,
                                                   &Ending::state,
                                                   &Ending::reason,
                                                   &Ending::hung,
                                                   &Ending::tail_is_unexplained,
                                                   &Ending::saved_step,
                                                   &Ending::throughput,
                                                   &Ending::tail,
                                                   &Ending::is_presumed,
                                                   &Ending::gpu_watts};

template <>
inline constexpr auto kFields<Attempt> = std::tuple{&Attempt::start,
                                                    &Attempt::waiting_since,
                                                    &Attempt::opens_timeline,
                                                    &Attempt::follows_marks,
                                                    &Attempt::step_rose,
                                                    &Attempt::descriptors,
                                                    &Attempt::sizes,
                                                    &Attempt::placements,
                                                    &Attempt::stretches,
                                                    &Attempt::stops,
                                                    &Attempt::end,
                                                    &Attempt::is_of_pods,
                                                    &Attempt::warm_ups,
                                                    &Attempt::began_unreported,
                                                    &Attempt::is_misdated,
                                                    &Attempt::pods};

template <>
inline constexpr auto kFields<Wait> =
    std::tuple{&Wait::from, &Wait::to, &Wait::state, &Wait::descriptors};

template <>
inline constexpr auto kFields<SealedStretch> =
    std::tuple{&SealedStretch::finished, &SealedStretch::slices, &SealedStretch::sampled_events,
               &SealedStretch::waits, &SealedStretch::other_event_times};

template <>
inline constexpr auto kFields<Interruption> =
    std::tuple{&Interruption::kind,           &Interruption::time,  &Interruption::cause,
               &Interruption::infrastructure, &Interruption::fault, &Interruption::repeat,
               &Interruption::failure};

template <>
inline constexpr auto kFields<Labels> =
    std::tuple{&Labels::hardware, &Labels::job_class, &Labels::team, &Labels::user};

template <>
inline constexpr auto kFields<InterruptionRecord> =
    std::tuple{&InterruptionRecord::interruption,  &InterruptionRecord::labels,
               &InterruptionRecord::gpus,          &InterruptionRecord::size_band,
               &InterruptionRecord::attempt_start, &InterruptionRecord::named_node,
               &InterruptionRecord::nodes,         &InterruptionRecord::is_costed,
               &InterruptionRecord::cost,          &InterruptionRecord::time_to_resume};

template <>
inline constexpr auto kFields<Loss> = std::tuple{&Loss::from, &Loss::to, &Loss::kept_step};

template <>
inline constexpr auto kFields<Account> =
    std::tuple{&Account::attempt,       &Account::cut_in_job,      &Account::cut_in_run,
               &Account::interruptions, &Account::losses,          &Account::tail_bucket,
               &Account::is_unreported, &Account::assumed_goodput, &Account::outages};

template <>
inline constexpr auto kFields<Link> =
    std::tuple{&Link::start, &Link::end, &Link::completed, &Link::cut, &Link::recounts};

template <>
inline constexpr auto kFields<RunLink> = std::tuple{&RunLink::link, &RunLink::booked_cut};

template <>
inline constexpr auto kFields<NodeUse> = std::tuple{&NodeUse::attempt_start, &NodeUse::joined};

template <>
inline constexpr auto kFields<JobHead> =
    std::tuple{&JobHead::attempts,         &JobHead::is_queued,
               &JobHead::end_state,        &JobHead::team,
               &JobHead::last_event,       &JobHead::last_step,
               &JobHead::for_next_attempt, &JobHead::next_is_new_job,
               &JobHead::is_worth_sealing};

template <>
inline constexpr auto kFields<Totals> = std::tuple{&Totals::allocated,
                                                   &Totals::buckets,
                                                   &Totals::queued,
                                                   &Totals::assumed_productive,
                                                   &Totals::attempts,
                                                   &Totals::attempts_without_gpus,
                                                   &Totals::interruptions_by_cause,
                                                   &Totals::infrastructure_interruptions,
                                                   &Totals::local_interruptions,
                                                   &Totals::planned_stops};

template <>
inline constexpr auto kFields<Sample> = std::tuple{
    &Sample::cluster, &Sample::job, &Sample::time,  &Sample::descriptors,       &Sample::throughput,
    &Sample::waited,  &Sample::ran, &Sample::state, &Sample::out_of_gpu_memory, &Sample::gpu_watts};

// GPU activity

template <>
inline constexpr auto kFields<activity::Hold> = std::tuple{
    &activity::Hold::job,       &activity::Hold::attempt_start, &activity::Hold::from_second,
    &activity::Hold::to_second, &activity::Hold::pod,           &activity::Hold::indices,
    &activity::Hold::gpus};

template <>
inline constexpr auto kFields<activity::Effort> =
    std::tuple{&activity::Effort::watts, &activity::Effort::tensor_percent};

template <>
inline constexpr auto kFields<activity::HourSummary> =
    std::tuple{&activity::HourSummary::total, &activity::HourSummary::sustained,
               &activity::HourSummary::lowest_pegged};

template <>
inline constexpr auto kFields<ActivityHour> =
    std::tuple{&ActivityHour::summary, &ActivityHour::packed_minutes};

template <>
inline constexpr auto kFields<GpuUse> = std::tuple{&GpuUse::sampled_s, &GpuUse::busy_s};

// The reader of a timeline

template <>
inline constexpr auto kFields<RecentValues> =
    std::tuple{&RecentValues::values, &RecentValues::added};

template <>
inline constexpr auto kFields<Span> =
    std::tuple{&Span::type, &Span::from, &Span::to, &Span::gpus_down, &Span::node};

template <>
inline constexpr auto kFields<Interval> =
    std::tuple{&Interval::to, &Interval::part, &Interval::from_step, &Interval::to_step,
               &Interval::is_progress};

template <>
inline constexpr auto kFields<Opening> =
    std::tuple{&Opening::steps_before, &Opening::intervals, &Opening::first_interval};

template <>
inline constexpr auto kFields<Slicer> = std::tuple{&Slicer::sliced_until,
                                                   &Slicer::waiting,
                                                   &Slicer::spans,
                                                   &Slicer::seconds_per_step,
                                                   &Slicer::last_interval_steps,
                                                   &Slicer::last_sliced_progress,
                                                   &Slicer::opening};

template <>
inline constexpr auto kFields<StepReport> = std::tuple{&StepReport::time, &StepReport::step};

template <>
inline constexpr auto kFields<AttemptReader> =
    std::tuple{&AttemptReader::attempt,        &AttemptReader::slicer,
               &AttemptReader::last_event,     &AttemptReader::declared_until,
               &AttemptReader::early_end,      &AttemptReader::stated_gpus,
               &AttemptReader::stated_nodes,   &AttemptReader::last_step,
               &AttemptReader::saved_step,     &AttemptReader::last_resume,
               &AttemptReader::recent_steps,   &AttemptReader::reported_throughput,
               &AttemptReader::failure,        &AttemptReader::reached_total,
               &AttemptReader::inherited_step, &AttemptReader::last_rise};

template <>
inline constexpr auto kFields<PodGroup::Pod> =
    std::tuple{&PodGroup::Pod::node, &PodGroup::Pod::gpus, &PodGroup::Pod::shares_failure_until,
               &PodGroup::Pod::indices};

template <>
inline constexpr auto kFields<PodGroup> =
    std::tuple{&PodGroup::running,       &PodGroup::gpus,    &PodGroup::restart,
               &PodGroup::first_failure, &PodGroup::waiting, &PodGroup::waiting_gpus};

template <>
inline constexpr auto kFields<TimelineReader> =
    std::tuple{&TimelineReader::read_until,   &TimelineReader::attempts,
               &TimelineReader::latest,       &TimelineReader::closed,
               &TimelineReader::has_marks,    &TimelineReader::has_checkpointed,
               &TimelineReader::last_end,     &TimelineReader::last_end_state,
               &TimelineReader::submitted,    &TimelineReader::for_next_attempt,
               &TimelineReader::pods,         &TimelineReader::waits,
               &TimelineReader::waited_until, &TimelineReader::next_is_misdated,
               &TimelineReader::is_alias};

}  // namespace fleetpulse::state
