#include "coordinator/cluster/slurm_queue.h"

#include <gmock/gmock.h>

#include "common/base/error.h"

namespace ksweep {
namespace {

// Slurm's commands as scripts, which answer as those of a federation do and record their arguments.
class SlurmCommands : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"squeue", "scancel"}) {
      write_file(folder_.path() / name,
                 "#!/bin/sh\necho \"$1\" >>\"$0.log\"\n"
                 "printf 'CLUSTER: far\\n7|RUNNING|None\\n7|REVOKED|None\\n8|REVOKED|None\\n'\n");
      fs::permissions(folder_.path() / name, fs::perms::owner_all);
    }
    setenv("PATH", (folder_.path().native() + ':' + path_).c_str(), 1);
  }
  void TearDown() override { setenv("PATH", path_.c_str(), 1); }

  const TempDir folder_{fs::temp_directory_path()};
  const std::string path_ = std::getenv("PATH");
};

TEST_F(SlurmCommands, GoToTheClusterThatSbatchUses) {
  for (const std::vector<std::string>& words : {std::vector<std::string>{"-M", "far"},
                                                {"-Mfar"},
                                                {"--clusters=far", "--cluster-constraint=x"},
                                                {"--clusters", "far"}}) {
    const SlurmOptions options{.sbatch = words};
    const SlurmQueue queue(options, folder_.path());
    queue.jobs();
    queue.cancel(7, /*only_if_pending=*/false);
    for (const char* log : {"squeue.log", "scancel.log"}) {
      EXPECT_EQ(read_file(folder_.path() / log), "--clusters=far\n");
      fs::remove(folder_.path() / log);
    }
  }
  const SlurmOptions several{.sbatch = {"--clusters=a,b"}};
  EXPECT_THROW(SlurmQueue(several, folder_.path()), UsageError);
}

TEST_F(SlurmCommands, DoNotEndAJobThatASiblingClusterRuns) {
  const SlurmOptions options;
  const auto jobs = SlurmQueue(options, folder_.path()).jobs();
  EXPECT_EQ(jobs.at(7).state, "RUNNING");
  EXPECT_FALSE(jobs.at(8).has_ended());
}

}  // namespace
}  // namespace ksweep
