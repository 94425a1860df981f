// The model's structs to and from the Cap'n Proto messages of schemas/ksweep.capnp.
#pragma once

#include <string>
#include <string_view>

namespace ksweep {

// Both are defined for the types that KSWEEP_WIRE_ROOTS lists in wire_types.h.
template <class T>
std::string encode(const T& value);

// Reads the whole message, so that nothing can fail later. Throws Error if it is damaged, or is from a newer schema and
// has a value that this one lacks.
template <class T>
T decode(std::string_view bytes);

}  // namespace ksweep
