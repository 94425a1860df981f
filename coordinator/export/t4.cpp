// The T4 format of auto-tuning results, version 1.0.0.
#include "coordinator/export/export.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/spool.h"

namespace ksweep {
namespace {

const char* invalidity_of(const std::string& status) {
  if (status == "ok") return "correct";
  if (status == "compile_error") return "compile";
  if (status == "timed_out") return "timeout";
  return status == "launch_error" || status == "crashed" || status == "quarantined" ? "runtime" : "correctness";
}

class T4 final : public Sink {
 public:
  explicit T4(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    std::map<std::string, const Json*> params;
    for (const Json& tuning : rows.tuning) {
      for (const Json& point : tuning.at("points")) params[text(point, "name")] = &point.at("params");
    }
    for (const Json& result : rows.results) {
      // The format has no word for what has not run.
      if (text(result, "status") == "not_run" || (is_ok(result) && !result.contains("validation"))) continue;
      Json entry = {{"configuration", picked(result, kResultKeys)}};
      if (const auto found = params.find(text(result, "variant")); found != params.end())
        entry["configuration"].update(*found->second);
      if (result.contains("source")) entry["configuration"]["device"] = result.at("device");
      entry["invalidity"] = invalidity_of(text(result, "status"));
      entry["correctness"] = is_ok(result) && !result["validation"].is_null() ? 1 : 0;
      add_times(entry, result);
      results_.add_item(",\n", dump(entry));
    }
  }

  void finish(const Json& /*head*/) override {
    write_(R"({"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": [)"
           "\n");
    results_.write_to(write_);
    write_("\n]}\n");
  }

 private:
  // The first mode is the objective, and so is listed as `time` too.
  static void add_times(Json& entry, const Json& result) {
    Json times = Json::object();
    Json measurements = Json::array();
    for (const std::string& mode : modes_of(result)) {
      const Json& figures = result["timing"][mode];
      const auto measure = [&](const std::string& name) {
        measurements.push_back(
            object_of("name", name, "value", figures.at("median_us").get<double>() / 1e3, "unit", "ms"));
      };
      if (measurements.empty()) {
        for (const Json& round : figures.at("rounds_us")) times["runtimes"].push_back(round.get<double>() / 1e3);
        measure("time");
      }
      measure(mode);
    }
    entry["times"] = std::move(times);
    entry["measurements"] = std::move(measurements);
    entry["objectives"] = Json::array({"time"});
  }

  Write write_;
  Spool results_;
};

}  // namespace

std::unique_ptr<Sink> t4_export(const Write& write) { return std::make_unique<T4>(write); }

}  // namespace ksweep
