#include "worker/daemon/uplink.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/net/client.h"

namespace ksweep {
namespace {

constexpr int kTicksToNotice = 3;
constexpr int kLongestPatience = 160;
constexpr std::string_view kConnected = "connected";

}  // namespace

void Uplink::note_answer() {
  answered_ = Clock::now();
  silent_ticks_ = 0;
  if (said_ == kConnected) return;
  said_ = kConnected;
  if (!quiet_) log_line("connected to the coordinator at {}", link_.place());
}

void Uplink::tend() {
  const Link::Condition& condition = link_.condition();
  if (condition.key_denied) throw Error("{}", diagnose(link_.place(), condition));
  if (++silent_ticks_ < kTicksToNotice || quiet_) return;
  const std::string trouble = diagnose(link_.place(), condition);
  if (std::exchange(said_, trouble) != trouble) log_line("{}; still trying", trouble);
  if (silent_ticks_ < patience_ticks_) return;
  // A link that was up may be slow rather than broken, so the next gets longer. One that is down starts afresh.
  patience_ticks_ = condition.connected ? std::min(2 * patience_ticks_, kLongestPatience) : Link::kSilentSeconds;
  silent_ticks_ = 0;
  link_.reconnect();
}

}  // namespace ksweep
