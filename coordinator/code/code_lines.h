// Splits a listing into the lines that count, and sets aside the names that a compiler is free to choose.
#pragma once

#include <vector>

#include "coordinator/code/listing.h"

namespace ksweep {

struct CodeLine {
  std::string text;                // without its address and its comment
  std::string shape;               // the text, with only the kind of each register, value, label and address
  std::vector<std::string> names;  // those, in order
};

// Comments, padding, debug information and most directives do not count.
std::vector<CodeLine> code_lines(const Listing& listing);

// The words of an instruction from its mnemonic on: without a predicate before it.
std::string_view without_predicate(std::string_view instruction);

}  // namespace ksweep
