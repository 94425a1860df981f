#include "coordinator/code/launch_code.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/gzip.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace ksweep {

LaunchCode::LaunchCode(const ReportFile& report, const LaunchRow& launch) : folder_(report.folder()), launch_(launch) {
  if (const CodeObjectRow* object = report.report.find_object(launch.object)) object_path_ = object->path;
}

bool LaunchCode::is_machine_code() const {
  return object_path_.ends_with(".so") || object_path_.ends_with(".cubin") || object_path_.ends_with(".hsaco");
}

std::vector<CodeStage> LaunchCode::stages() const {
  std::set<CodeStage> stages;
  for (const StageRow& kept : launch_.stages) stages.insert(kept.stage);
  if (is_machine_code()) stages.insert(CodeStage::asm_);
  return {stages.begin(), stages.end()};
}

// The report may come from anywhere, and each such file is named by its hash.
fs::path LaunchCode::checked_path(const std::string& path, std::string_view subfolder) const {
  fs::path file = folder_ / path;
  if (fs::path(path).parent_path() != subfolder)
    throw Error("{} is not one of the report's {}", one_line(path), subfolder);
  if (std::error_code ignored; !fs::is_regular_file(file, ignored))
    throw Error("{} is missing; the code is read from a whole report folder", one_line(file.native()));
  if (!file.filename().native().starts_with(sha256_of_file(file).hex()))
    throw Error("{} is damaged", one_line(file.native()));
  return file;
}

Listing LaunchCode::read(CodeStage stage, Disassembler& disassembler) const {
  if (const auto kept = std::ranges::find(launch_.stages, stage, &StageRow::stage); kept != launch_.stages.end()) {
    constexpr std::array kDialects = {Dialect::mlir, Dialect::mlir, Dialect::llvm, Dialect::ptx, Dialect::amdgcn};
    return {kDialects.at(static_cast<std::size_t>(stage)),
            read_gzip_file(checked_path(kept->path, "stages"), limits::kStageBytes)};
  }
  if (object_path_.empty()) throw Error("the report does not hold its object");
  if (object_path_.ends_with(".py")) throw Error("it runs as Python, and has no compiled code");
  if (!is_machine_code()) throw Error("its object is in the OpenCL platform's own format");
  if (stage == CodeStage::asm_) return disassembler.disassemble(checked_path(object_path_, "objects"), launch_.symbol);

  std::string names;
  for (const CodeStage other : stages()) names.append(names.empty() ? "" : ", ").append(name_of(other));
  const bool may_be_left_out = launch_.stages.empty() && !object_path_.ends_with(".so");
  throw Error(
      "the report has no {} of it, only {}{}", name_of(stage), names,
      may_be_left_out ? "; HIP kernels, points that did not win and sweeps with --no-stages keep no stages" : "");
}

}  // namespace ksweep
