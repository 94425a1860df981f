#include "common/stats/new_inputs.h"

#include <gtest/gtest.h>

namespace ksweep {
namespace {

// Each kernel's times in a batch, in a single call on the same inputs, and in one on new inputs.
using CallTimes = std::array<double, 3>;

OnNewInputs found_with(CallTimes baseline, CallTimes candidate, std::optional<double> gain = std::nullopt) {
  Series series{.variants = {0, 1}};
  for (std::uint32_t round = 0; round < 4; ++round) {
    series.new_inputs.push_back({round, 0, baseline[0], baseline[1], baseline[2]});
    series.new_inputs.push_back({round, 1, candidate[0], candidate[1], candidate[2]});
  }
  return on_new_inputs(series, 1, 0.02, gain).value();
}

TEST(NewInputs, TheCostOfASingleLaunchDoesNotHideAnHonestGain) {
  const OnNewInputs found = found_with({5, 9, 9}, {1, 5, 5}, 0.8);
  EXPECT_EQ(found.shortcut, Shortcut::none);
  EXPECT_DOUBLE_EQ(found.ratio, 0.2);
}

TEST(NewInputs, AKernelThatRemembersHasAShortcutOnEitherSide) {
  EXPECT_EQ(found_with({20, 20, 20}, {0.1, 0.1, 20}).shortcut, Shortcut::candidate);
  EXPECT_EQ(found_with({0.1, 0.1, 20}, {20, 20, 20}).shortcut, Shortcut::baseline);
}

TEST(NewInputs, WorkThatOnlyBatchesSkipIsNotTakenForTheCostOfALaunch) {
  EXPECT_EQ(found_with({20, 20, 20}, {0.1, 20, 20}).shortcut, Shortcut::candidate);
}

TEST(NewInputs, ASmallGainThatVanishesIsAShortcutOnlyWhereItIsClaimed) {
  EXPECT_EQ(found_with({20, 20, 20}, {17, 17, 20}, 0.15).shortcut, Shortcut::candidate);
  EXPECT_EQ(found_with({20, 20, 20}, {17, 17, 20}).shortcut, Shortcut::none);
}

TEST(NewInputs, EvenTheSmallestGainMustShowOnNewInputs) {
  EXPECT_EQ(found_with({20, 20, 20}, {19.3, 19.3, 20}, 0.035).shortcut, Shortcut::candidate);
  EXPECT_EQ(found_with({20, 20, 20}, {19.3, 19.3, 19.5}, 0.035).shortcut, Shortcut::none);
}

TEST(NewInputs, LuckyPairsDoNotConfirmAGain) {
  Series series{.variants = {0, 1}};
  const auto after_pair = [&](double new_us) {
    const auto round = static_cast<std::uint32_t>(series.new_inputs.size() / 2);
    series.new_inputs.push_back({round, 0, 20, 20, 20});
    series.new_inputs.push_back({round, 1, 18, 18, new_us});
    return on_new_inputs(series, 1, 0.02, 0.1).value_or(OnNewInputs{});
  };
  after_pair(18);
  after_pair(18);
  EXPECT_TRUE(after_pair(20).is_suspect);
  EXPECT_EQ(after_pair(20).shortcut, Shortcut::none);
  EXPECT_EQ(after_pair(20).shortcut, Shortcut::candidate);
}

TEST(NewInputs, ASlowdownBehindAShortcutShows) {
  EXPECT_TRUE(found_with({20, 20, 20}, {0.1, 0.1, 22}).is_slower);
  EXPECT_FALSE(found_with({20, 20, 20}, {0.1, 0.1, 20}).is_slower);
}

TEST(NewInputs, TooFewPairsSayNothing) {
  const Series series{.variants = {0, 1}, .new_inputs = {{0, 0, 1, 1, 1}, {0, 1, 1, 1, 9}}};
  EXPECT_FALSE(on_new_inputs(series, 1, 0.02));
}

}  // namespace
}  // namespace ksweep
