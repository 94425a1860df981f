#pragma once

namespace ksweep {

constexpr int kExitOk = 0;
constexpr int kExitNotOk = 1;
constexpr int kExitUsage = 2;
constexpr int kExitUnusable = 3;

// Under --bisect, these stand in place of the last two. `git bisect run` skips the commit, or ends.
constexpr int kExitSkipCommit = 125;
constexpr int kExitEndBisection = 255;

}  // namespace ksweep
