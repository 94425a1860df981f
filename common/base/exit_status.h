#pragma once

namespace ksweep {

constexpr int kExitOk = 0;
constexpr int kExitNotOk = 1;
constexpr int kExitUsage = 2;
constexpr int kExitUnusable = 3;

}  // namespace ksweep
