// The T4 format of auto-tuning results, version 1.0.0.
#include <map>

#include "common/codec/stored_json.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/spool.h"

namespace ksweep {
namespace {

struct T4Measurement {
  std::string name;
  double value = 0;
  std::string unit = "ms";
};

struct T4Times {
  std::vector<double> runtimes;
};

struct T4Result {
  std::vector<Binding> configuration;
  std::string invalidity;
  std::int32_t correctness = 0;
  T4Times times;
  std::vector<T4Measurement> measurements;
  std::vector<std::string> objectives = {"time"};
};

KSWEEP_JSON(T4Measurement, KSWEEP_KEY("name", name, always), KSWEEP_KEY("value", value, always),
            KSWEEP_KEY("unit", unit, always))
KSWEEP_JSON(T4Times, KSWEEP_KEY("runtimes", runtimes, omit_if_empty))
KSWEEP_JSON(T4Result, KSWEEP_KEY_AS("configuration", configuration, always, params_json_type),
            KSWEEP_KEY("invalidity", invalidity, always), KSWEEP_KEY("correctness", correctness, always),
            KSWEEP_KEY("times", times, always), KSWEEP_KEY("measurements", measurements, always),
            KSWEEP_KEY("objectives", objectives, always))

const char* invalidity_of(Status status) {
  if (status == Status::ok) return "correct";
  if (status == Status::compile_error) return "compile";
  if (status == Status::timed_out) return "timeout";
  return status == Status::launch_error || status == Status::crashed || status == Status::quarantined ? "runtime"
                                                                                                      : "correctness";
}

std::vector<Binding> configuration_of(const ResultRow& row, const PointRow* point) {
  std::vector<Binding> all = {{"model", row.model},       {"spec", row.spec},     {"kernel", row.kernel},
                              {"scenario", row.scenario}, {"target", row.target}, {"variant", row.variant}};
  const auto set = [&](const Binding& param) {
    const auto known = std::ranges::find(all, param.name, &Binding::name);
    (known != all.end() ? *known : all.emplace_back()) = param;
  };
  if (point != nullptr) std::ranges::for_each(point->params, set);
  if (!row.source.empty()) set({"device", row.device.empty() ? Value() : Value(row.device)});
  return all;
}

class T4 final : public Sink {
 public:
  explicit T4(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    std::map<std::string, const PointRow*> points;
    for (const TuningRow& tuning : rows.tuning) {
      for (const PointRow& point : tuning.points) points[point.name] = &point;
    }
    for (const ResultRow& row : rows.results) {
      // The format has no word for what has not run.
      if (row.status == Status::not_run || (row.ok && !row.run)) continue;
      T4Result entry{configuration_of(row, points[row.variant]), invalidity_of(row.status),
                     row.ok && !row.is_unchecked() ? 1 : 0};
      for (const TimingRow* timing : row.timings_by_preference()) {
        // The first mode is the objective, and so is listed as `time` too.
        if (entry.measurements.empty()) {
          for (const double round : timing->rounds_us) entry.times.runtimes.push_back(round / 1e3);
          entry.measurements.push_back({"time", timing->median_us / 1e3});
        }
        entry.measurements.push_back({std::string(name_of(timing->mode)), timing->median_us / 1e3});
      }
      results_.add_item(",\n", json_text(entry));
    }
  }

  void finish(const Report& /*head*/) override {
    write_(R"({"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": [)"
           "\n");
    results_.write_to(write_);
    write_("\n]}\n");
  }

 private:
  Write write_;
  Spool results_;
};

}  // namespace

std::unique_ptr<Sink> t4_export(const Write& write) { return std::make_unique<T4>(write); }

}  // namespace ksweep
