// The summary's table of what each variant takes of a GPU.
#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/summary.h"
#include "coordinator/formats/table.h"

namespace ksweep {
namespace {

// The launch options, and the params in which the result differs from another of its case.
std::string telling_params(const ResultRow& row, std::span<const ResultRow> of_case) {
  std::vector<Binding> shown;
  std::ranges::copy_if(row.params, std::back_inserter(shown), [&](const Binding& param) {
    const auto differs = [&](const ResultRow& other) {
      const auto own = std::ranges::find(other.params, param.name, &Binding::name);
      return own != other.params.end() && *own != param;
    };
    return param.name == "num_warps" || param.name == "num_stages" ||
           (!row.is_point && std::ranges::any_of(of_case, differs));
  });
  return format_params(shown);
}

struct ResourceLine {
  std::vector<std::string> cells;
  std::vector<std::string_view> scenarios;  // that have just these figures
  bool spills = false;
};

class ResourceLines {
 public:
  void add(const ResultRow& row, std::span<const ResultRow> of_case, bool is_alone) {
    for (std::size_t i = 0; i < row.steps.size(); ++i) {
      const std::optional<LaunchRow>& launch = row.steps[i].launch;
      if (!launch) continue;
      const std::uint64_t registers = amount_of(launch->resources, "registers");
      if (launch->object ? registers == 0 : launch->resources.empty()) continue;
      const std::uint64_t spills = amount_of(launch->resources, "spills");
      std::vector<std::string> cells = {row.model,
                                        row.kernel,
                                        row.target,
                                        is_alone && row.variant == "default" ? "" : row.variant,
                                        row.steps.size() > 1 ? std::to_string(i + 1) : "",
                                        telling_params(row, of_case),
                                        launch->object ? std::to_string(registers) : "",
                                        launch->object ? std::to_string(spills) : "",
                                        format_bytes(static_cast<double>(launch->shared_bytes())),
                                        launch->occupancy ? format_number(100 * launch->occupancy->share, 0) + '%' : "",
                                        launch->occupancy ? replaced(launch->occupancy->limit, "_", " ") : ""};
      const auto [position, is_new] = positions_.try_emplace(cells, lines_.size());
      if (is_new) lines_.push_back({std::move(cells), {}, spills > 0});
      lines_[position->second].scenarios.push_back(row.scenario);
    }
  }

  std::string text() {
    Table table({"model", "kernel", "scenario", "target", "variant?", ">step?", "params?", ">registers?", ">spills?",
                 ">shared", ">occupancy?", "limited by?"});
    for (const bool spills : {true, false}) {
      for (ResourceLine& line : lines_) {
        if (line.spills != spills) continue;
        const std::size_t more = line.scenarios.size() - 1;
        line.cells.insert(line.cells.begin() + 2,
                          std::string(line.scenarios[0]) + (more > 0 ? fmt::format(" and {} more", more) : ""));
        table.add(std::move(line.cells));
      }
    }
    return lines_.empty() ? "" : fmt::format("Resources\n{}\n", table.text(kElsewhere));
  }

 private:
  std::map<std::vector<std::string>, std::size_t> positions_;
  std::vector<ResourceLine> lines_;
};

}  // namespace

std::string summarize_resources(const Report& report) {
  ResourceLines lines;
  for (auto first = report.results.begin(); first != report.results.end();) {
    const auto is_other_case = [&](const ResultRow& row) {
      return std::tie(row.scenario, row.target, row.kernel, row.spec, row.model) !=
             std::tie(first->scenario, first->target, first->kernel, first->spec, first->model);
    };
    const auto end = std::find_if(first, report.results.end(), is_other_case);
    const std::span<const ResultRow> declared(first, std::find_if(first, end, std::mem_fn(&ResultRow::is_point)));
    for (const bool is_alone = end - first == 1; first != end; ++first) lines.add(*first, declared, is_alone);
  }
  return lines.text();
}

}  // namespace ksweep
