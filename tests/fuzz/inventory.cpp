// The input is an inventory, a line of `===`, and a spec. One that starts with `{` is read as JSON.
#include "coordinator/inventory/batcher.h"
#include "coordinator/inventory/planner.h"
#include "tests/fuzz/fuzz.h"

void ksweep::fuzz(std::string_view input) {
  static const TempDir folder(fs::temp_directory_path());
  const std::size_t middle = std::min(input.find("\n===\n"), input.size());
  const std::string extension = input.starts_with('{') ? ".json" : ".yaml";
  write_file(folder.path() / ("inventory" + extension), input.substr(0, middle));
  write_file(folder.path() / ("spec" + extension), input.substr(std::min(middle + 5, input.size())));
  for (const char* source : {"k.cpp", "k.py"}) {
    if (!fs::exists(folder.path() / source)) write_file(folder.path() / source, "");
  }
  Bundle bundle;
  const Plan plan = plan_sweep({{folder.path() / ("inventory" + extension)}}, bundle);
  try {
    check_plan(plan);
  } catch (const Error&) {
    require(false);
  }
}
