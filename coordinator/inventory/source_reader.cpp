#include "coordinator/inventory/source_reader.h"

#include "common/base/key.h"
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
  if (program.real_import) return add_installed(program.module);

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

SourceReader::Parameters SourceReader::parameters_of(const fs::path& file, const std::string& entry) {
  if (!tool_) tool_ = std::make_unique<ClientPython>("reader", python_);
  const Json found = tool_->call("parameters", {{"file", file.native()}, {"module", ""}, {"entry", entry}});
  return {found.at("required"), found.at("optional")};
}

Json SourceReader::ask_autotuner(const ProgramDecl& program, const Launch& launch, const Target& target,
                                 const std::string& function, const Json& launches) {
  const Digest manifest = read(program, launch);
  const Digest key = key_of(function, manifest, program.entry, target.text(), dump(launches));
  if (const auto known = answers_.find(key); known != answers_.end()) return parse_json_text(known->second);
  if (!autotuner_tool_) autotuner_tool_ = std::make_unique<ClientPython>("autotuner", python_);
  const auto text_of_blob = [&](const Digest& blob) { return std::get<std::string>(bundle_.blobs().at(blob)); };
  const std::vector<SourceFile> files = decode<Manifest>(text_of_blob(manifest)).files;
  fs::path directory = fs::absolute(program.source.value().path).parent_path();
  if (!program.real_import || !program.module.empty()) {
    fs::create_directory(directory = autotuner_tool_->scratch() / manifest.hex());
    for (const SourceFile& file : files) write_file(directory / file.path, text_of_blob(file.sha256));
  }
  Json answer = autotuner_tool_->call(function, {{"directory", directory.native()},
                                                 {"file", files[0].path},
                                                 {"entry", program.entry},
                                                 {"target", target.architecture()},
                                                 {"launches", launches}});
  answers_[key] = dump(answer);
  return answer;
}

}  // namespace ksweep
