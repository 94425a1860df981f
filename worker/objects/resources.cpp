#include "worker/objects/resources.h"

#include "worker/objects/gpu_object.h"

namespace ksweep {

std::vector<Resource> resources_of(std::string_view object, const std::string& symbol,
                                   std::uint64_t launch_shared_bytes) {
  const ElfFile elf(object);
  std::vector<Resource> resources;
  if (elf.sections.empty()) return resources;
  for (const GpuKernel& kernel : gpu_kernels(elf)) {
    if (kernel.symbol == symbol) resources = kernel.resources;
  }
  for (Resource& resource : resources) resource.amount += resource.name == "shared_bytes" ? launch_shared_bytes : 0;
  std::uint64_t code_bytes = 0;
  for (const ElfSection& section : elf.sections) code_bytes += section.name.starts_with(".text") ? section.size : 0;
  resources.push_back({"code_bytes", code_bytes});
  return resources;
}

}  // namespace ksweep
