// Plain structs to and from the Cap'n Proto messages of schemas/ksweep.capnp.
#pragma once

#include <string>
#include <string_view>

namespace ksweep {

// Defined for the types that wire.cpp lists.
template <class T>
std::string encode(const T& value);

// Reads the whole message, so that nothing can fail later. Throws Error if it is damaged or from a newer schema that
// this one cannot represent.
template <class T>
T decode(std::string_view bytes);

}  // namespace ksweep
