// What a report says of a device's state and timers.
#pragma once

#include "coordinator/results/rows.h"

namespace ksweep {

// Adds `timer` and `conditions`, as far as the series has them. `variant` is a position in the heat.
void add_device_figures(TimingRow& timing, const Series& series, std::uint32_t variant);

// What may have disturbed the variant's times.
std::vector<Warning> device_warnings(const HeatEvidence& heat, std::uint32_t variant, const Timing& timing);

}  // namespace ksweep
