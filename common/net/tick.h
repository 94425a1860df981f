#pragma once

#include <chrono>
#include <cstdlib>

namespace ksweep {

// Workers send a heartbeat on each tick, and both sides count their time-outs in ticks. A tick is one second. Tests
// that wait for a time-out shorten it with KSWEEP_TICK_MS, which must then be the same for the whole fleet.
inline std::chrono::milliseconds tick_period() {
  const char* stated = std::getenv("KSWEEP_TICK_MS");
  const long milliseconds = stated != nullptr ? std::strtol(stated, nullptr, 10) : 0;
  return std::chrono::milliseconds(milliseconds > 0 ? milliseconds : 1000);
}

}  // namespace ksweep
