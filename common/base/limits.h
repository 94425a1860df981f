// The bounds on what users write. docs/inventory.md states them.
#pragma once

#include <cstdint>

namespace ksweep::limits {

constexpr std::size_t kFileBytes = std::size_t{64} << 20;
constexpr std::size_t kNesting = 64;
constexpr std::size_t kValuesInFile = 5'000'000;  // with aliases expanded
constexpr std::size_t kNameBytes = 200;
constexpr std::size_t kParamChain = 128;
constexpr std::size_t kInitChain = 4;  // tensors that functions compute from each other
constexpr std::size_t kPairs = 1'000'000;
constexpr std::size_t kResults = 4'000'000;
constexpr std::size_t kVariants = 256;
constexpr std::size_t kSteps = 1024;
constexpr std::size_t kArgs = 256;
constexpr std::size_t kAxes = 16;
constexpr std::int64_t kTensorBytes = std::int64_t{1} << 48;
constexpr std::size_t kSourceFiles = 10'000;  // of one kernel
constexpr std::uint64_t kDataFileBytes = std::uint64_t{4} << 30;
constexpr std::int64_t kRounds = 1000;  // and samples
constexpr std::int64_t kThreads = 1024;
constexpr double kSeconds = 7 * 24 * 3600;
constexpr std::size_t kProblems = 200;

constexpr std::size_t kTunedNames = 64;
constexpr std::size_t kAxisValues = 65'536;
constexpr std::uint64_t kSpace = std::uint64_t{1} << 53;
constexpr std::int64_t kPoints = 4096;  // that are tried for one case

constexpr std::size_t kScans = 64;
constexpr std::size_t kToolchains = 64;                      // programs of one worker
constexpr std::size_t kStageBytes = std::size_t{256} << 20;  // of one stage's text
constexpr std::size_t kScanOutputBytes = 2000;               // that stand in report.json itself

}  // namespace ksweep::limits
