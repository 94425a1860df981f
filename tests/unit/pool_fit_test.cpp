#include "coordinator/cluster/pool_fit.h"

#include <gtest/gtest.h>

namespace ksweep {
namespace {

Capability device_of(const std::string& target, const Digest& identity) {
  return {.need = {std::nullopt, Target(target)}, .identity = identity};
}

WorkerStatus node_with(std::vector<Capability> capabilities) {
  return {.profile = {.host = {.slots = 4}, .memory_limit = 100}, .capabilities = std::move(capabilities)};
}

std::uint64_t wanted_for(const PoolFit& fit, Demand demand) {
  demand.jobs = 9;
  return fit.workers_wanted({Progress{.demands = {demand}}});
}

TEST(PoolFit, KnowsOnlyItsLabelsBeforeAWorkerHasJoined) {
  const PoolFit fit(std::vector<std::string>{"rack=1"});
  EXPECT_EQ(wanted_for(fit, {.requirement = {.labels = {"rack=1"}, .memory = 1000}}), 9);
  EXPECT_EQ(wanted_for(fit, {.requirement = {.labels = {"rack=2"}}}), 0);
  EXPECT_EQ(wanted_for(PoolFit(std::nullopt), {.requirement = {.labels = {"rack=2"}}}), 9);
}

TEST(PoolFit, WantsNoWorkerForWhatItsNodesLack) {
  PoolFit fit(std::nullopt);
  const Capability has = device_of("cpu", sha256("one model"));
  const Capability lacks = device_of("sm_90", {});
  fit.learn({node_with({has, lacks})}, 0);
  EXPECT_EQ(wanted_for(fit, {.requirement = {.pins = {has}}}), 3);
  EXPECT_EQ(wanted_for(fit, {.requirement = {.pins = {device_of("cpu", sha256("another"))}}}), 0);
  EXPECT_EQ(wanted_for(fit, {.requirement = {.memory = 101}}), 0);
  EXPECT_EQ(wanted_for(fit, {.unpinned = {lacks.need}}), 0);
  EXPECT_EQ(wanted_for(fit, {.unpinned = {lacks.need, {std::nullopt, Target("sm_75")}}}), 3);
}

TEST(PoolFit, TriesAgainAfterAWhile) {
  PoolFit fit(std::nullopt);
  const Capability lacks = device_of("sm_90", {});
  fit.learn({node_with({lacks})}, 0);
  fit.learn({}, PoolFit::kSecondsRemembered);
  EXPECT_EQ(wanted_for(fit, {.unpinned = {lacks.need}}), 0);
  fit.learn({}, PoolFit::kSecondsRemembered + 1);
  EXPECT_EQ(wanted_for(fit, {.unpinned = {lacks.need}}), 9);
}

}  // namespace
}  // namespace ksweep
