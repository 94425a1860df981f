#include "coordinator/formats/plan_listing.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/table.h"
#include "coordinator/inventory/candidates.h"

namespace ksweep {
namespace {

struct ListedCandidate {
  std::string name;
  std::vector<Binding> params;
  std::optional<double> score;
  bool kept = false;
};

struct ListedTuning {
  std::uint64_t space = 0;
  std::uint64_t count = 0;
  std::uint32_t searched = 0;
  std::vector<ListedCandidate> candidates;
};

KSWEEP_JSON(ListedCandidate, KSWEEP_KEY("name", name, always),
            KSWEEP_KEY_AS("params", params, always, params_json_type), KSWEEP_KEY("score", score, always),
            KSWEEP_KEY("kept", kept, always))
KSWEEP_JSON(ListedTuning, KSWEEP_KEY("space", space, always), KSWEEP_KEY("count", count, always),
            KSWEEP_KEY("searched", searched, always), KSWEEP_KEY("candidates", candidates, always))

// A step's `language` and `args`. They are written as text, since structs for them would cost as much as planning.
void append_step(std::string& out, const Step& step, const std::vector<Tensor>& tensors) {
  out.append(R"("language":)");
  step.kind == StepKind::launch ? out.append("\"").append(name_of(step.program.language)).append("\"")
                                : out.append("null");
  out.append(R"(,"args":{)");
  for (const Arg& arg : step.launch.args) {
    out.append(out.ends_with('{') ? "\"" : ",\"").append(arg.name).append("\":");
    if (const Tensor* tensor = find_tensor(tensors, arg.tensor)) {
      out.append("\"").append(name_of(tensor->dtype)).append("[");
      for (const std::int64_t length : arg.view ? arg.view->shape : tensor->shape)
        out.append(out.ends_with('[') ? "" : ", ").append(std::to_string(length));
      out.append("]\"");
    } else if (arg.kind == ArgKind::tuple) {
      out.append("\"tuple\"");
    } else {
      append_json(out, &arg.value, plain_value_json_type());
    }
  }
  out += '}';
}

// Its own `language` and `args` are those of its first launch. `steps` is left out if that launch is its only step.
void append_variant(std::string& out, const Variant& variant) {
  out.append(out.ends_with('[') ? "" : ",").append(R"({"name":)").append(json_text(variant.name)) += ',';
  const Step* first = variant.first_launch();
  append_step(out, first != nullptr ? *first : variant.steps[0], variant.tensors);
  if (first == nullptr || variant.steps.size() > 1) {
    out.append(R"(,"steps":[)");
    for (const Step& step : variant.steps) {
      out.append(out.ends_with('[') ? "" : ",").append(R"({"kind":")").append(name_of(step.kind)).append("\",");
      append_step(out, step, variant.tensors);
      out += '}';
    }
    out += ']';
  }
  out += '}';
}

// Lists the best of the candidates, and any other that is to be tried.
ListedTuning tuning_of(const Case& planned, Space& space) {
  constexpr std::size_t kMostListed = 10'000;
  const Tuning& tuning = planned.tuning.value();
  const std::set<std::uint64_t> kept(tuning.points.begin(), tuning.points.end());
  ListedTuning listed{size_of(tuning.axes), tuning.candidates, tuning.searched};
  for (std::size_t rank = 0; const auto& [number, score] : rank_candidates(space).candidates) {
    if (++rank <= kMostListed || kept.contains(number))
      listed.candidates.push_back(
          {point_name(tuning.axes, number), space.params(number), score, kept.contains(number)});
  }
  return listed;
}

void append_case(std::string& out, const Case& planned) {
  fmt::format_to(
      std::back_inserter(out),
      R"({{"model":{},"spec":{},"kernel":{},"scenario":{},"target":{},"until":"{}","baseline":{},"variants":[)",
      json_text(planned.model), json_text(planned.spec), json_text(planned.kernel), json_text(planned.scenario),
      json_text(planned.target.text()), planned.stops_at_fit ? "fit" : name_of(planned.until),
      json_text(planned.variants[planned.baseline].name));
  for (const Variant& variant : planned.variants) append_variant(out, variant);
  for (const Point& config : planned.configs) append_variant(out, config.variant);
  if (!planned.tuning) {
    out += "]}";
    return;
  }
  Space space(planned);
  for (const std::uint64_t number : planned.tuning->points) append_variant(out, space.point(number).value().variant);
  out += fmt::format(R"(],"tuning":{}}})", json_text(tuning_of(planned, space)));
}

// Each is shown once, with the first variant that has it.
class PlanWarnings {
 public:
  void add(const Case& planned) {
    constexpr std::size_t kMostShown = 50;
    for (const Variant& variant : planned.variants) {
      for (const Warning& warning : variant.warnings) {
        if (seen_.size() < kMostShown && seen_.insert(warning.text).second)
          text_ +=
              fmt::format("Warning: {} / {} / {}: {}\n", planned.kernel, planned.scenario, variant.name, warning.text);
      }
    }
  }
  const std::string& text() const { return text_; }

 private:
  std::set<std::string> seen_;
  std::string text_;
};

// Distinct names in the order in which they come, of which only the first few are kept.
class Names {
 public:
  void add(const std::string& name) {
    if (names_.size() <= kShown && std::ranges::count(names_, name) == 0) names_.push_back(name);
  }
  std::string text() const {
    return fmt::format("{}{}", fmt::join(std::span(names_).first(std::min(names_.size(), kShown)), " "),
                       names_.size() > kShown ? " ..." : "");
  }

 private:
  static constexpr std::size_t kShown = 4;
  std::vector<std::string> names_;
};

struct KernelRow {
  std::string model;
  std::string spec;
  std::string kernel;
  Names scenarios;
  Names targets;
  Names variants;
  std::size_t results = 0;
  std::size_t tuned = 0;  // the most points of a case
};

}  // namespace

std::string list_plan_as_json(const PlanOptions& options, const Write& write) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
  Bundle bundle;
  std::vector<std::string> pieces(1);
  PlanWarnings warnings;
  const Plan plan = plan_cases(options, bundle, [&](const Case& planned) {
    warnings.add(planned);
    pieces.back() += pieces[0].empty() ? "\n    " : ",\n    ";
    append_case(pieces.back(), planned);
    if (pieces.back().size() > kPieceBytes) pieces.emplace_back();
  });
  write(fmt::format(
      "{{\n  \"schema_version\": 1,\n  \"counts\": {{\"pairs\":{},\"cases\":{},\"results\":{}}},\n  \"cases\": [",
      plan.pairs, plan.cases, plan.results));
  for (const std::string& piece : pieces) write(piece);
  write("\n  ]\n}\n");
  return warnings.text();
}

std::string list_plan_as_table(const PlanOptions& options, const Write& write) {
  Bundle bundle;
  Table table({"model", "kernel", ">results", "targets", "variants", ">points?", "scenarios"});
  KernelRow row;
  const auto close_row = [&] {
    if (row.results > 0)
      table.add({row.model, row.kernel, std::to_string(row.results), row.targets.text(), row.variants.text(),
                 row.tuned > 0 ? std::to_string(row.tuned) : "", row.scenarios.text()});
  };
  PlanWarnings warnings;
  const Plan plan = plan_cases(options, bundle, [&](const Case& planned) {
    warnings.add(planned);
    if (std::tie(planned.model, planned.spec, planned.kernel) != std::tie(row.model, row.spec, row.kernel)) {
      close_row();
      row = {planned.model, planned.spec, planned.kernel};
    }
    row.scenarios.add(planned.scenario);
    row.targets.add(planned.target.text());
    for (const Variant& variant : planned.variants) row.variants.add(variant.name);
    row.tuned = std::max<std::size_t>(row.tuned, planned.most_results() - planned.variants.size());
    row.results += planned.most_results();
  });
  close_row();
  write(fmt::format("{}\n{}, {}, {}\n", table.text("kernels, which --json lists"), counted(plan.pairs, "pair"),
                    counted(plan.cases, "case"), counted(plan.results, "result")));
  return warnings.text();
}

}  // namespace ksweep
