#include "common/codec/old_formats.h"

#include <utility>

#include "common/codec/json.h"
#include "common/codec/stored_json.h"

namespace ksweep {
namespace {

constexpr std::string_view kDeviceHostPrefix = "the host of ";

}  // namespace

void upgrade(Executable& executable, OldExecutable old) {
  if (!old.launch) return;
  executable.tensors = std::move(old.launch->tensors);
  executable.steps = {{.launch = std::move(*old.launch),
                       .object = old.object,
                       .symbol = std::move(old.symbol),
                       .info = old.metadata.empty() ? LaunchInfo{} : launch_info_from(parse_json_text(old.metadata)),
                       .instruction_set = std::move(old.instruction_set),
                       .sources = old.sources}};
}

void upgrade(Previous& previous, const OldPrevious& old) {
  if (old.proof.empty()) return;
  Json proof = parse_json_text(old.proof);
  const auto texts = from_json<std::vector<std::string>>(std::exchange(proof["warnings"], nullptr));
  previous.run = from_json<RunSummary>(proof);
  for (const std::string& text : texts) previous.run->warnings.push_back({kind_of_old_warning(text), text});
}

void upgrade(Variant& variant, OldVariant old) {
  if (!old.program || !old.launch) return;
  variant.tensors = std::move(old.launch->tensors);
  variant.steps = {{.program = std::move(*old.program), .launch = std::move(*old.launch)}};
}

void upgrade(Tuning& tuning, const OldTuning& old) {
  if (old.recipe.empty()) return;
  tuning.point_template = from_json_text<PointTemplate>(old.recipe);
  tuning.point_template.steps.emplace_back();
  if (!old.best.empty() && old.best != "null") read_json_text(old.best, &tuning.best, params_json_type());
}

void upgrade(Model& model, const OldModel& old) {
  if (old.carried.empty()) return;
  auto carried = from_json_text<Model>(old.carried);
  carried.name = std::move(model.name);
  carried.inventory = std::move(model.inventory);
  model = std::move(carried);
}

void upgrade(Compiled& compiled, const OldCompiled& old) {
  if (!old.metadata.empty()) compiled.info = launch_info_from(parse_json_text(old.metadata));
}

void upgrade(Build& build, OldBuild old) {
  if (!build.steps.empty()) return;
  if (const ExecutableStep* step = build.executable ? build.executable->first_launch() : nullptr) {
    old.object = step->object;
    old.symbol = step->symbol;
  }
  build.steps.push_back(std::move(old));
}

StoredNeed stored_form(const Need& need) {
  return {need.language, std::string(need.is_on_device_host ? kDeviceHostPrefix : "") + need.target.text(),
          need.toolchain};
}

Need need_from(StoredNeed stored) {
  const bool is_on_device_host = stored.target.starts_with(kDeviceHostPrefix);
  if (is_on_device_host) stored.target.erase(0, kDeviceHostPrefix.size());
  return {stored.language, Target(std::move(stored.target)), is_on_device_host, std::move(stored.toolchain)};
}

}  // namespace ksweep
