#include "coordinator/inventory/init_functions.h"

namespace ksweep {
namespace {

void read_function(InitDecl& init, SourceReader& reader, Bundle& bundle) {
  init.manifest = bundle.add_sources(init.file, SourceKind::python_imports, {});
  const auto [required, optional] = reader.parameters_of(init.file, init.entry);
  init.required = required.size();
  for (const auto* names : {&required, &optional}) {
    for (const std::string& name : *names) init.operands.push_back({init.place, name, /*is_expression=*/true});
  }
}

}  // namespace

void read_init_functions(InventoryDecl& inventory, SourceReader& reader, Bundle& bundle, Problems& problems) {
  const auto read_level = [&](const Level& level) {
    if (!level.launch || !level.launch->args) return;
    for (ArgDecl& arg : *level.launch->args) {
      if (arg.broken || !arg.init || arg.init->kind != InitKind::function || arg.init->manifest) continue;
      arg.broken = !problems.attempt(arg.init->place, [&] { read_function(*arg.init, reader, bundle); });
    }
  };
  std::ranges::for_each(inventory.scenarios, read_level);
  for (const auto* kernels : {&inventory.kernels, &inventory.other_kernels}) {
    for (const KernelDecl& kernel : *kernels) {
      read_level(kernel.level);
      if (kernel.scenarios) std::ranges::for_each(*kernel.scenarios, read_level);
      std::ranges::for_each(kernel.variants, read_level, &VariantDecl::level);
    }
  }
}

}  // namespace ksweep
