// The best params of each tuned case, as JSON.
#include "common/codec/stored_json.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/formats/report_keys.h"

namespace ksweep {
namespace {

struct BestEntry : TuningRow {};

struct BestFile {
  std::int32_t schema_version = kReportVersion;
  std::vector<BestEntry> best;
};

KSWEEP_JSON(BestEntry, KSWEEP_CASE_KEYS, KSWEEP_KEY("device", device, null_if_empty),
            KSWEEP_KEY_AS("params", best, always, params_json_type), KSWEEP_KEY("ratio", ratio, always),
            KSWEEP_KEY("verdict", verdict, always), KSWEEP_KEY("baseline", baseline, omit_if_empty),
            KSWEEP_KEY("tuned_variant", tuned_variant, omit_if_empty),
            KSWEEP_KEY("autotuner", autotuner, omit_if_empty))
KSWEEP_JSON(BestFile, KSWEEP_KEY("schema_version", schema_version, always), KSWEEP_KEY("best", best, always))

class BestParams final : public Sink {
 public:
  explicit BestParams(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const TuningRow& row : rows.tuning) {
      if (!row.best.empty()) file_.best.emplace_back(BestEntry{row}).points = std::vector<PointRow>();
    }
  }

  void finish(const Report& /*head*/) override { write_(json_text(file_, kReportLayout) + '\n'); }

 private:
  Write write_;
  BestFile file_;
};

}  // namespace

std::unique_ptr<Sink> best_export(const Write& write) { return std::make_unique<BestParams>(write); }

}  // namespace ksweep
