// What a report says of a device's state and timers.
#pragma once

#include "common/evidence.h"
#include "common/json.h"

namespace ksweep {

// Adds `timer` and `conditions` to an entrant's entry under `timing`, as far as the series has them.
void add_device_figures(Json& timing, const Series& series, std::uint32_t entrant);

// What may have disturbed the entrant's times.
std::vector<Warning> device_warnings(const HeatEvidence& heat, std::uint32_t entrant, const Timing& timing);

}  // namespace ksweep
