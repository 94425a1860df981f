// What wire_encode.cpp and wire_decode.cpp share.
#pragma once

#include <capnp/common.h>
#include <kj/string.h>

#if CAPNP_VERSION < 10000
// Its headers count on the compiler to reverse a member `==`, which newer ones no longer do beside a member `!=`.
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return b.operator==(a); }
}  // namespace kj
#endif

#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/serialize.h>

#include "common/codec/old_formats.h"
#include "common/codec/wire.h"
#include "common/model/memo.h"
#include "common/model/protocol.h"
#include "schemas/ksweep.capnp.h"

namespace ksweep {

// The types that are whole messages.
#define KSWEEP_WIRE_ROOTS(ROOT) \
  ROOT(Capability)              \
  ROOT(CaseBatch)               \
  ROOT(CaseRecord)              \
  ROOT(Envelope)                \
  ROOT(Host) ROOT(Job) ROOT(Manifest) ROOT(Memo) ROOT(Outcome) ROOT(Plan) ROOT(Preamble) ROOT(SweepOptions)

// Whether Cap'n Proto holds it as a number, a text or bytes, and not as a struct or a list.
template <class T>
constexpr bool kIsScalar = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string> ||
                           std::is_same_v<T, Digest> || std::is_same_v<T, Target>;

// An absent std::optional is a null pointer. One that holds no struct is therefore boxed in a struct `Maybe...`.
template <class T>
constexpr bool kIsBoxed = kIsScalar<T> || kIs<T, std::vector>;

}  // namespace ksweep
