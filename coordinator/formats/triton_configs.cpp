// The winners of the races as a Python module of `triton.Config`s.
#include <fmt/format.h>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/export.h"

namespace ksweep {
namespace {

// JSON's strings are Python's too.
std::string python_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_text(*text);
  if (const auto* dtype = std::get_if<DType>(&value)) return json_text(std::string(name_of(*dtype)));
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && !std::isfinite(*real) ? fmt::format("float(\"{}\")", *real) : to_text(value);
}

std::string python_dict(const std::vector<Binding>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto& [name, value] : values) items.push_back(fmt::format("{}: {}", json_text(name), python_text(value)));
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

std::string python_config(const std::vector<Binding>& values) {
  std::vector<Binding> of_kernel;
  std::string options;
  for (const Binding& value : values) {
    if (value.name == "num_warps" || value.name == "num_stages" || value.name == "num_ctas" ||
        value.name == "maxnreg") {
      options += fmt::format(", {}={}", value.name, python_text(value.value));
    } else {
      of_kernel.push_back(value);
    }
  }
  return fmt::format("triton.Config({}{})", python_dict(of_kernel), options);
}

class TritonConfigs final : public Sink {
 public:
  explicit TritonConfigs(Write write) : write_(std::move(write)) {}

  void add(const CaseRows& rows) override {
    for (const TuningRow& row : rows.tuning) {
      if (row.best.empty()) continue;
      const std::string& kernel = row.autotuner.empty() ? row.kernel : row.autotuner;
      const std::string config = python_config(row.best);
      std::vector<std::string>& known = configs_[kernel];
      if (std::ranges::count(known, config) == 0) known.push_back(config);
      const std::string where = python_dict({{"autotuner", kernel},
                                             {"kernel", row.kernel},
                                             {"scenario", row.scenario},
                                             {"variant", row.tuned_variant},
                                             {"device", row.device}});
      winners_ += fmt::format("    {},\n     \"key\": {},\n     \"config\": {}}},\n", where.substr(0, where.size() - 1),
                              python_dict(row.key), config);
    }
  }

  void finish(const Report& /*head*/) override {
    std::string text =
        "import triton\n\n# For each kernel, the configs that won a race: a list for its @triton.autotune.\nCONFIGS = "
        "{\n";
    for (const auto& [kernel, configs] : configs_)
      text += fmt::format("    {}: [\n        {},\n    ],\n", json_text(kernel), fmt::join(configs, ",\n        "));
    if (configs_.empty()) text += "    # No config won. A race needs a sweep that times them on a GPU.\n";
    write_(fmt::format("{}}}\n\n# Where each of them won.\nWINNERS = [\n{}]\n", text, winners_));
  }

 private:
  Write write_;
  std::map<std::string, std::vector<std::string>> configs_;
  std::string winners_;
};

}  // namespace

std::unique_ptr<Sink> triton_export(const Write& write) { return std::make_unique<TritonConfigs>(write); }

}  // namespace ksweep
