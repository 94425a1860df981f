// What the configs of autotuners have in common, whether planning or tracing finds them.
#pragma once

#include "common/model/plan.h"

namespace ksweep {

// Adds the param, or replaces the one of its name. The params stay sorted.
void set_param(std::vector<Binding>& params, const Binding& param);

// Names each point by the values in which the configs of its autotuner differ, as in `BLOCK=64`. Where a case has
// several autotuners or variants, a name reads `variant/kernel.BLOCK=64`.
void name_configs(std::span<const Variant> variants, std::span<const Autotuner> autotuners, std::span<Point> points);

}  // namespace ksweep
