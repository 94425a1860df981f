#pragma once

#include "common/model/job.h"

namespace ksweep {

// What a kernel takes, as far as its hsaco, cubin or shared object says. `launch_shared_bytes` is the shared memory
// that it asks for only when it is launched.
std::vector<Resource> resources_of(std::string_view object, const std::string& symbol,
                                   std::uint64_t launch_shared_bytes);

}  // namespace ksweep
