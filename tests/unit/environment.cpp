#include <gtest/gtest.h>

#include <cstdlib>

namespace {

// Properties are tried on the same values in every run, unless RC_PARAMS asks for others.
class FixedSeed : public testing::Environment {
  void SetUp() override { setenv("RC_PARAMS", "seed=1 max_success=300", /*replace=*/0); }
};

const testing::Environment* const kFixedSeed = testing::AddGlobalTestEnvironment(new FixedSeed);

}  // namespace
