#include "worker/runner/jobs.h"

#include <gtest/gtest.h>

#include "common/wire.h"

namespace ksweep {
namespace {

TEST(CompileJob, IsDoneOnlyWithTheHostHeadersThatItsKeyCovers) {
  const TempDir folder(fs::temp_directory_path());
  const fs::path header = folder.path() / "factor.h";
  write_file(header, "int factor = 2;\n");
  const WorkerSettings settings{.state = folder.path() / "state", .cxx = "c++"};
  Workbench bench(settings);
  const Digest source = bench.blobs().put(fmt::format("#include \"{}\"\n", header.native()));
  const BuildRequest request{{.manifest = bench.blobs().put(encode(Manifest{{{"k.cpp", source}}}))}};
  const auto cxx = std::get<Probed>(perform_job(bench, ProbeJob{{{Language::cpp, "cpu"}}})).capabilities.at(0);
  const auto unit = std::get<Resolved>(perform_job(bench, ResolveJob{cxx, {request}, 60})).resolutions.at(0).unit;
  const CompileJob job{cxx, unit, request, 60};
  const Digest object = std::get<Compiled>(perform_job(bench, job)).object;

  write_file(header, "int factor = 3;\n");
  EXPECT_EQ(std::get<Aborted>(perform_job(bench, job)).cause, Cause::host_differs);
  fs::remove(header);
  EXPECT_EQ(std::get<Aborted>(perform_job(bench, job)).cause, Cause::host_differs);
  write_file(header, "int factor = 2;\n");
  EXPECT_EQ(std::get<Compiled>(perform_job(bench, job)).object, object);
}

}  // namespace
}  // namespace ksweep
