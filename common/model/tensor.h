// The memory that kernels work on, and how it starts out.
#pragma once

#include "common/base/digest.h"
#include "common/model/value.h"

namespace ksweep {

KSWEEP_ENUM(Access, in, out, inout, scratch)
KSWEEP_ENUM(InitKind, poison, randn, rand, zeros, ones, arange, randint, expr, file, pointers, function)

// A param with its value.
struct Binding {
  std::string name;
  Value value;
  bool operator==(const Binding&) const = default;
};

struct Tensor;

struct Init {
  InitKind kind = InitKind::poison;
  std::int64_t low = 0;  // the bounds of `randint`
  std::int64_t high = 0;
  std::string expr;  // an expression of the flat index `i` and of `names`, or the name of a Python function
  std::vector<Binding> names;
  Digest file;                        // of the elements, or the manifest of the function's sources
  std::vector<std::string> pointers;  // the tensors whose addresses it holds
  std::vector<Tensor> sources;        // that the function takes, beside `names`
  bool operator==(const Init&) const;
};

struct Tensor {
  std::string name;
  DType dtype = DType::fp32;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in elements; empty if row-major
  Access access = Access::in;
  Init init;
  double rtol = 0;
  std::optional<double> atol;  // if absent, rtol times the largest finite reference value in the row
  std::int64_t offset = 0;     // in elements, from an aligned address to the first element
  bool operator==(const Tensor&) const = default;

  std::size_t elements() const;
  // The number of elements from the first to the last in memory, with the gaps that strides leave.
  std::size_t extent() const;
  // The strides, spelled out also for a row-major tensor.
  std::vector<std::int64_t> all_strides() const;
  bool is_output() const { return access == Access::out || access == Access::inout; }
  bool is_input() const { return access == Access::in || access == Access::inout; }
  // Variants need not agree on such a tensor.
  bool is_own_of_variant() const {
    return access == Access::scratch || (access == Access::in && init.kind == InitKind::function);
  }
  // Whether its `init` is a function that depends on the other tensor.
  bool is_computed_from(std::string_view other) const;
  // Checks give other values only to random inputs, since a kernel may rely on the values of any other input.
  bool is_random_float() const {
    return is_input() && elements() > 0 && (init.kind == InitKind::randn || init.kind == InitKind::rand);
  }
  bool is_random() const {
    return is_random_float() || (is_input() && elements() > 0 && init.kind == InitKind::randint);
  }
};

// Null if there is none of that name.
const Tensor* find_tensor(std::span<const Tensor> tensors, std::string_view name);
// Throws Error if there is none of that name.
std::size_t position_of_tensor(std::span<const Tensor> tensors, std::string_view name);

}  // namespace ksweep
