// Google Benchmark's JSON: each round of a timed result is a repetition, and their median follows.
#include <fmt/format.h>

#include <map>

#include "common/codec/stored_json.h"
#include "coordinator/formats/export.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/spool.h"

namespace ksweep {
namespace {

class Gbench final : public Sink {
 public:
  explicit Gbench(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const ResultRow& row : rows.results) {
      for (const TimingRow* timing : row.timings_by_preference()) {
        std::string name = fmt::format("{}/{}/{}/{}/{}/{}/{}", row.model, row.spec, row.kernel, row.scenario,
                                       row.target, row.variant, name_of(timing->mode));
        // A merged report may have one result from several devices, or toolchains.
        if (std::ranges::any_of(rows.results, [&](const ResultRow& other) {
              return !other.timing.empty() && other.device != row.device;
            }))
          name += '/' + row.device;
        if (const std::size_t earlier = names_[name]++; earlier > 0) name += '/' + std::to_string(earlier + 1);
        add_runs(name, *timing, fmt::format("{}", fmt::join(remarks_on(row), " ")));
      }
    }
    names_.clear();
  }

  void finish(const Report& head) override {
    write_(fmt::format(R"({{"context": {{"date":{},"executable":"ksweep","json_schema_version":1}}, "benchmarks": [)"
                       "\n",
                       head.sweep.started.empty() ? "null" : json_text(head.sweep.started)));
    runs_.write_to(write_);
    write_("\n]}\n");
  }

 private:
  void add_runs(const std::string& name, const TimingRow& timing, const std::string& label) {
    const std::vector<double>& rounds = timing.rounds_us;
    const std::string common = fmt::format(
        R"("run_name":{},"family_index":{},"per_family_instance_index":0,"repetitions":{},"threads":{},"iterations":1,"time_unit":"us"{})",
        json_text(name), families_++, rounds.size(), timing.threads,
        label.empty() ? "" : ",\"label\":" + json_text(label));
    const auto add_run = [&](const std::string& quoted, const std::string& kind, double microseconds) {
      runs_.add_item(",\n", fmt::format(R"({{"name":{0},{1},{2},"real_time":{3},"cpu_time":{3}}})", quoted, common,
                                        kind, microseconds));
    };
    const std::string quoted = json_text(name);
    for (std::size_t i = 0; i < rounds.size(); ++i)
      add_run(quoted, fmt::format(R"("run_type":"iteration","repetition_index":{})", i), rounds[i]);
    add_run(json_text(name + "_median"), R"("run_type":"aggregate","aggregate_name":"median","aggregate_unit":"time")",
            timing.median_us);
  }

  Write write_;
  Spool runs_;
  std::map<std::string, std::size_t> names_;
  std::uint64_t families_ = 0;
};

}  // namespace

std::unique_ptr<Sink> gbench_export(const Write& write) { return std::make_unique<Gbench>(write); }

}  // namespace ksweep
