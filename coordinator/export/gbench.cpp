// Google Benchmark's JSON: each round of a timed result is a repetition, and their median follows.
#include <fmt/format.h>

#include <algorithm>

#include "coordinator/export/export.h"
#include "coordinator/export/remarks.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/spool.h"

namespace ksweep {
namespace {

class Gbench final : public Sink {
 public:
  explicit Gbench(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const Json& result : rows.results) {
      for (const std::string& mode : modes_of(result)) {
        std::string name;
        for (const char* key : kResultKeys) name += text(result, key) + '/';
        name += mode;
        // A merged report may have one result from several devices, or toolchains.
        if (std::ranges::any_of(rows.results, [&](const Json& other) {
              return other.contains("timing") && other.at("device") != result.at("device");
            }))
          name += '/' + text(result, "device");
        if (const std::size_t earlier = names_[name]++; earlier > 0) name += '/' + std::to_string(earlier + 1);
        add_runs(name, result["timing"][mode], fmt::format("{}", fmt::join(remarks_on(result), " ")));
      }
    }
    names_.clear();
  }

  void finish(const Json& head) override {
    const Json context = {
        {"date", head.at("sweep").at("started")}, {"executable", "ksweep"}, {"json_schema_version", 1}};
    write_(fmt::format("{{\"context\": {}, \"benchmarks\": [\n", dump(context)));
    runs_.write_to(write_);
    write_("\n]}\n");
  }

 private:
  void add_runs(const std::string& name, const Json& timing, const std::string& label) {
    const Json& rounds = timing.at("rounds_us");
    const std::string common = fmt::format(
        R"("run_name":{},"family_index":{},"per_family_instance_index":0,"repetitions":{},"threads":{},"iterations":1,"time_unit":"us"{})",
        dump(name), families_++, rounds.size(), dump(timing.at("threads")),
        label.empty() ? "" : ",\"label\":" + dump(label));
    const auto add_run = [&](const std::string& quoted, const std::string& kind, double microseconds) {
      runs_.add_item(",\n", fmt::format(R"({{"name":{0},{1},{2},"real_time":{3},"cpu_time":{3}}})", quoted, common,
                                        kind, microseconds));
    };
    const std::string quoted = dump(name);
    for (std::size_t i = 0; i < rounds.size(); ++i)
      add_run(quoted, fmt::format(R"("run_type":"iteration","repetition_index":{})", i), rounds[i]);
    add_run(dump(name + "_median"), R"("run_type":"aggregate","aggregate_name":"median","aggregate_unit":"time")",
            timing.at("median_us"));
  }

  Write write_;
  Spool runs_;
  std::map<std::string, std::size_t> names_;
  std::uint64_t families_ = 0;
};

}  // namespace

std::unique_ptr<Sink> gbench_export(const Write& write) { return std::make_unique<Gbench>(write); }

}  // namespace ksweep
