// What `ksweep history` prints.
#pragma once

#include "coordinator/history/history.h"
#include "coordinator/results/sink.h"

namespace ksweep {

std::string history_text(const History& history);
void write_history_json(const History& history, const Write& write);
std::string history_page(const History& history);

}  // namespace ksweep
