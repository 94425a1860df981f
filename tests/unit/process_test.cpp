#include "common/base/process.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <thread>

namespace ksweep {
namespace {

using testing::HasSubstr;
constexpr double kPatience = 60;

ProcessOptions shell(const char* script) { return {.command = {"/bin/sh", "-c", script}}; }

TEST(Process, SaysHowItEnded) {
  Process failing(shell("echo out; echo err >&2; exit 3"));
  EXPECT_FALSE(failing.finish(kPatience));
  EXPECT_EQ(failing.ending(), "exited with status 3");
  EXPECT_EQ(failing.take_output(), "out\nerr\n");

  Process crashing(shell("kill -SEGV $$"));
  EXPECT_FALSE(crashing.finish(kPatience));
  EXPECT_THAT(crashing.ending(), HasSubstr("SIGSEGV"));
}

TEST(Process, SparesAChildWhoseThreadsAreListedAsChildren) {
  Process child({.body = [] {
    std::thread([] {
      write_frame(kChannelFd, std::to_string(gettid()));
      write_frame(kChannelFd, read_frame(kChannelFd).value_or(""));
    }).join();
  }});
  const pid_t pid = child.pid();
  EXPECT_FALSE(kill_listed_children(fmt::format("{} {} ", pid, child.receive(kPatience).value()), {&pid, 1}));
  child.send("still here");
  EXPECT_EQ(child.receive(kPatience), "still here");
}

TEST(Process, KeepsBothEndsOfAFlood) {
  Process flood(shell("echo first; head -c 20000000 /dev/zero; echo last"));
  ASSERT_TRUE(flood.finish(kPatience));
  const std::string output = flood.take_output();
  EXPECT_LT(output.size(), Process::kOutputLimit + 100);
  EXPECT_TRUE(output.starts_with("first\n") && output.ends_with("last\n"));
}

TEST(Process, IsKilledForTakingTooLong) {
  Process endless(shell("exec sleep 1000"));
  EXPECT_EQ(endless.receive(0.05), std::nullopt);
  EXPECT_TRUE(endless.timed_out());
  EXPECT_FALSE(endless.running());
}

TEST(Process, KeepsRepliesApartFromWhatIsPrinted) {
  Process echo({.body = [] {
    const std::string request = read_frame(kChannelFd).value_or("");
    write_frame(STDOUT_FILENO, "printed");
    write_frame(kChannelFd, request);
  }});
  const std::string large(3 << 20, 'x');
  ASSERT_TRUE(echo.send(large));
  EXPECT_TRUE(echo.receive(kPatience) == large);
}

}  // namespace
}  // namespace ksweep
