#include "coordinator/inventory/source_reader.h"

#include "common/codec/wire.h"
#include "coordinator/inventory/client_python.h"

namespace ksweep {

SourceReader::SourceReader(std::string python, Bundle& bundle) : python_(std::move(python)), bundle_(bundle) {}

SourceReader::~SourceReader() = default;

Digest SourceReader::add(const std::vector<std::pair<std::string, std::string>>& files) {
  Manifest manifest;
  for (const auto& [name, text] : files) manifest.files.push_back({name, bundle_.add(text)});
  return bundle_.add(encode(manifest));
}

Digest SourceReader::read(const ProgramDecl& program, const Launch& launch) {
  const fs::path file = program.source.value_or(FileName{}).path;
  if (program.real_import && program.module.empty()) return bundle_.add_sources(file, SourceKind::python_imports, {});
  // The worker imports the module from its own packages.
  if (program.real_import) return add({{"installed.module", program.module}});

  std::set<std::string> functions;
  for (const Arg& arg : launch.args) {
    if (arg.kind == ArgKind::function) functions.insert(std::get<std::string>(arg.value));
  }
  const Json request = {
      {"file", file.native()},
      {"module", program.module},
      {"entry", program.entry},
      {"functions", functions},
      {"globals", program.globals},
      {"python_path", std::vector<std::string>(program.python_path.begin(), program.python_path.end())}};
  const Digest key = sha256(dump(request));
  if (const auto known = manifests_.find(key); known != manifests_.end()) return known->second;
  if (program.module.empty()) require_file(file);
  if (!tool_) tool_ = std::make_unique<ClientPython>("reader", python_);
  const Json slice = tool_->call("read", request);
  return manifests_[key] = add({{"kernel.slice", slice.at("identity")}, {"slice.json", slice.at("layout")}});
}

}  // namespace ksweep
