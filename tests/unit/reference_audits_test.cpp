// The statistics against three audits that LuisaCompute published, where they lie beside the checkout.
#include <gtest/gtest.h>

#include <map>

#include "common/base/files.h"
#include "common/codec/json.h"
#include "common/stats/statistics.h"

namespace ksweep {
namespace {

using Rounds = std::vector<double>;
constexpr double kPrinted = 1e-12;

class ReferenceAudit : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(folder_)) GTEST_SKIP() << folder_ << " is absent";
  }

  Json load(const char* name) const { return Json::parse(read_file(folder_ / name)); }

 private:
  fs::path folder_ = fs::path(KSWEEP_SOURCE_DIR) / "../shared/reference-reports";
};

void expect_figures(const Ratios& ratios, double median, double minimum, double maximum) {
  EXPECT_NEAR(ratios.median, median, kPrinted);
  EXPECT_NEAR(ratios.minimum, minimum, kPrinted);
  EXPECT_NEAR(ratios.maximum, maximum, kPrinted);
}

Ratios from_recorded(const Rounds& ratios) { return paired_ratios(ratios, Rounds(ratios.size(), 1)); }

TEST_F(ReferenceAudit, CpuNative) {
  const Json audit = load("cpu-native-audit.json");
  ASSERT_EQ(audit["summary"].size(), 24);
  for (const Json& row : audit["summary"]) {
    const Json& all = row["paired_ratios"];
    for (const Json& stated : all) {
      const Ratios ratios = from_recorded(stated["rounds"]);
      expect_figures(ratios, stated["median"], stated["minimum"], stated["maximum"]);
      EXPECT_EQ(ratios.wins, stated["wins"]);
    }
    const Json& stated = all["local/whole"];
    expect_figures(
        paired_ratios(all["local/inductor"]["rounds"].get<Rounds>(), all["whole/inductor"]["rounds"].get<Rounds>()),
        stated["median"], stated["minimum"], stated["maximum"]);
  }
}

TEST_F(ReferenceAudit, CpuToggle) {
  const Json audit = load("cpu-toggle-audit.json");
  std::vector<Json> comparisons;
  for (const Json& row : audit["summaries"]) comparisons.push_back(row["candidate_over_baseline"]);
  for (const Json& row : audit["native_summaries"]) {
    comparisons.insert(comparisons.end(), {row["candidate_over_baseline"], row["candidate_over_inductor"]});
  }
  ASSERT_EQ(comparisons.size(), 122);
  for (const Json& stated : comparisons) {
    const Ratios ratios = from_recorded(stated["ratios"]);
    expect_figures(ratios, stated["median"], stated["range"][0], stated["range"][1]);
    EXPECT_EQ(ratios.wins, stated["round_wins"]);
  }
}

void expect_replay(const Json& records, const std::string& mode, const Json& counters) {
  Tally over_reference;
  Tally over_torch;
  Tally reference_over_torch;
  for (const Json& record : records) {
    const Json& stated = record[mode];
    const auto reference = stated["reference_rounds_us"].get<Rounds>();
    const auto candidate = stated["candidate_rounds_us"].get<Rounds>();
    const Ratios to_torch = paired_ratios(candidate, stated["torch_rounds_us"].get<Rounds>());
    EXPECT_NEAR(median(reference), stated["reference_us"], 1e-9);
    EXPECT_NEAR(median(candidate), stated["candidate_us"], 1e-9);
    expect_figures(paired_ratios(reference, candidate), stated["gain"], stated["gain_min"], stated["gain_max"]);
    expect_figures(to_torch, stated["native_torch_ratio"], stated["ratio_min"], stated["ratio_max"]);
    over_reference.add(paired_ratios(candidate, reference));
    over_torch.add(to_torch);
    reference_over_torch.add(paired_ratios(reference, stated["reference_torch_rounds_us"].get<Rounds>()));
  }
  const std::map<std::string, std::size_t> derived = {
      {"positive_medians", over_reference.better_medians},
      {"all_pairs_positive", over_reference.all_rounds_better},
      {"all_pairs_negative", over_reference.all_rounds_worse},
      {"faster_torch_all_pairs", over_torch.all_rounds_better},
      {"slower_torch_all_pairs", over_torch.all_rounds_worse},
      {"baseline_faster_torch_all_pairs", reference_over_torch.all_rounds_better},
      {"baseline_slower_torch_all_pairs", reference_over_torch.all_rounds_worse},
  };
  EXPECT_EQ(derived, (counters.get<std::map<std::string, std::size_t>>())) << mode;
}

TEST_F(ReferenceAudit, GpuReplay) {
  const Json audit = load("gpu-replay-audit.json");
  ASSERT_EQ(audit["replays"].size(), 2);
  for (const Json& replay : audit["replays"]) {
    ASSERT_EQ(replay["summaries"].size(), 4);
    for (const auto& mode : replay["summaries"].items()) expect_replay(replay["records"], mode.key(), mode.value());
  }
}

}  // namespace
}  // namespace ksweep
