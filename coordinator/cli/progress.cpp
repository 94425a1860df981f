#include "coordinator/cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr double kRedrawSeconds = 0.2;
constexpr double kLineSeconds = 5;

std::string format_duration(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string describe(const Progress& progress) {
  std::string text =
      fmt::format("Sweep {} ({}) is {}: {} of {} done, {} not ok", progress.sweep, one_line(progress.models),
                  name_of(progress.state), progress.done, counted(progress.total, "result"), progress.failed);
  if (progress.state == SweepState::running) text += fmt::format("; {} on workers", counted(progress.jobs, "job"));
  if (!progress.cut_short.empty()) text += fmt::format("\n  the rest is not run: {}", one_line(progress.cut_short));
  for (const Wait& wait : progress.waits) text += fmt::format("\n  waiting: {}", one_line(wait.reason));
  return text + '\n';
}

ProgressDisplay::ProgressDisplay() {
  const char* terminal = std::getenv("TERM");
  on_terminal_ = isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

ProgressDisplay::~ProgressDisplay() {
  if (on_terminal_ && shown_) say("\r\033[K");
}

// Builds come before the heats of their cases, and take another time, so each is extrapolated on its own.
std::string ProgressDisplay::time_left(const Progress& progress) {
  if (building_ && progress.builds > 0 && progress.built == progress.builds) {
    building_ = false;
    phase_start_ = Clock::now();
    phase_base_ = progress.done;
  }
  const std::uint64_t finished = building_ ? progress.built : progress.done - phase_base_;
  const std::uint64_t remaining = building_ ? progress.builds - progress.built : progress.total - progress.done;
  if (finished == 0 || remaining == 0) return "";
  const double seconds = seconds_since(phase_start_) * static_cast<double>(remaining) / static_cast<double>(finished);
  return fmt::format(", {} left{}", format_duration(seconds), building_ ? " to build" : "");
}

// Not at once, since a worker may be about to connect, and then seldom, since a reason may count seconds.
void ProgressDisplay::announce_obstacles(const Progress& progress) {
  std::string obstacles;
  for (const Wait& wait : progress.waits) {
    if (wait.stuck) obstacles += fmt::format("Waiting: {}\n", one_line(wait.reason));
  }
  if (obstacles.empty() || obstacles == obstacles_ || seconds_since(announced_) < (obstacles_.empty() ? 3 : 30)) return;
  say((on_terminal_ ? "\r\033[K" : "") + obstacles);
  obstacles_ = obstacles;
  announced_ = Clock::now();
}

void ProgressDisplay::show(const Progress& progress) {
  announce_obstacles(progress);
  if (!shown_) {
    phase_base_ = progress.done;
    say(progress.resumed > 0 ? fmt::format("Resuming sweep {}: {} of {} done\n", progress.sweep, progress.resumed,
                                           counted(progress.total, "result"))
                             : fmt::format("Sweep {}: {}\n", progress.sweep, counted(progress.total, "result")));
  }
  const std::string left = time_left(progress);
  const bool is_over = progress.state != SweepState::running;
  const bool is_due = on_terminal_ ? !shown_ || seconds_since(drawn_) > kRedrawSeconds
                                   : seconds_since(drawn_) > kLineSeconds &&
                                         (shown_->done != progress.done || shown_->built != progress.built);
  if (!shown_) shown_ = progress;
  if (!is_due && !is_over) return;
  shown_ = progress;
  drawn_ = Clock::now();

  std::string line = fmt::format("{}/{} results", progress.done, progress.total);
  if (progress.failed > 0) line += fmt::format(", {} not ok", progress.failed);
  if (progress.built < progress.builds) line += fmt::format(", {}/{} builds", progress.built, progress.builds);
  line += fmt::format(", {} elapsed{}", format_duration(seconds_since(start_)), left);
  if (!on_terminal_) return say(line + '\n');
  constexpr std::uint64_t kBar = 16;
  const std::size_t filled =
      kBar * (progress.done + progress.built) / std::max<std::uint64_t>(progress.total + progress.builds, 1);
  line = fmt::format("[{:<{}}] {}", std::string(filled, '#'), kBar, line);
  say(fmt::format("\r{}\033[K", line.substr(0, terminal_width() - 1)));
}

}  // namespace ksweep
