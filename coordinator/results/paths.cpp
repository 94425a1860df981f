#include "coordinator/results/paths.h"

#include <fmt/core.h>

namespace ksweep {
namespace {

// A name stays within one file name, and different names stay different.
std::string for_file_name(std::string_view name) {
  std::string safe;
  for (const char c : name) safe += c == '/' || c == '%' ? fmt::format("%{:02X}", c) : std::string(1, c);
  return safe;
}

}  // namespace

std::string heat_path(const Digest& heat) { return "evidence/heats/" + heat.hex() + ".json"; }

std::string log_path(const Digest& log) { return "logs/" + log.hex().substr(0, 16) + ".log"; }

std::string object_path(const Digest& object, const std::string& extension) {
  return fmt::format("objects/{}.{}", object.hex(), extension);
}

std::string stage_path(const KeptStage& stage) {
  return fmt::format("stages/{}.{}.gz", stage.text.hex(), name_of(stage.stage));
}

std::string survey_path(const std::string& model, const std::string& target) {
  return fmt::format("{}.{}.json", for_file_name(model), for_file_name(target));
}

}  // namespace ksweep
