// Hands open files to a child that is already running. Each is known by the number that it has in the parent.
#pragma once

#include <span>

#include "common/base/files.h"

namespace ksweep {

// In a child that takes files, the socket over which they arrive. common/python/descriptors.py reads it too.
constexpr int kFilesFd = 4;

// It never waits. A child that has ended, or does not read them, gets none.
void send_descriptors(int socket, std::span<const int> descriptors);

// Each one that was sent can be taken once. Throws Error.
Fd take_descriptor(int number);

}  // namespace ksweep
