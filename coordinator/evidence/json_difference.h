#pragma once

#include <functional>

#include "common/codec/json_type.h"

namespace ksweep {

// Calls differs(path, what) for each place where `stored` says something else than `derived`. The order of keys, the
// spelling of numbers and their last digits, which depend on the host's maths library, do not count.
void find_differences(const Json& stored, const Json& derived,
                      const std::function<void(const std::string& path, const std::string& what)>& differs);

}  // namespace ksweep
