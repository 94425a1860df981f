#include "worker/jobs/jobs.h"

#include <gtest/gtest.h>

#include "common/codec/wire.h"

namespace ksweep {
namespace {

TEST(CompileJob, IsDoneOnlyWithTheHostHeadersThatItsKeyCovers) {
  const TempDir folder(fs::temp_directory_path());
  const fs::path header = folder.path() / "factor.h";
  write_file(header, "int factor = 2;\n");
  const WorkerSettings settings{.state = folder.path() / "state", .cxx = "c++"};
  JobContext context(settings);
  const Digest source = context.blobs().put(fmt::format("#include \"{}\"\n", header.native()));
  const BuildRequest request{{.manifest = context.blobs().put(encode(Manifest{{{"k.cpp", source}}}))}};
  const auto cxx =
      std::get<Probed>(perform_job(context, ProbeJob{{{Language::cpp, Target("cpu")}}})).capabilities.at(0);
  const auto unit = std::get<Resolved>(perform_job(context, ResolveJob{cxx, {request}, 60})).resolutions.at(0).unit;
  const CompileJob job{cxx, unit, request, 60};
  const Digest object = std::get<Compiled>(perform_job(context, job)).object;

  write_file(header, "int factor = 3;\n");
  EXPECT_EQ(std::get<Aborted>(perform_job(context, job)).cause, Cause::host_differs);
  fs::remove(header);
  EXPECT_EQ(std::get<Aborted>(perform_job(context, job)).cause, Cause::host_differs);
  write_file(header, "int factor = 2;\n");
  EXPECT_EQ(std::get<Compiled>(perform_job(context, job)).object, object);
}

}  // namespace
}  // namespace ksweep
