#pragma once

// Two reports of one event merge field by field, as each field's declaration says: present beats
// absent, the more telling state wins, and otherwise the greater value does. Merging is
// commutative, associative and idempotent, so neither the order of arrival nor repetition changes
// the result. A report of a higher `revision` is not merged: it replaces the other whole.

#include "events/event.h"

namespace fleetpulse {

void merge(Descriptors& into, const Descriptors& other);
void merge(JobEvent& into, const JobEvent& other);
void merge(NodeEvent& into, const NodeEvent& other);
void merge(PowerReading& into, const PowerReading& other);
void merge(InferenceSample& into, const InferenceSample& other);
void merge(GpuSample& into, const GpuSample& other);

}  // namespace fleetpulse
