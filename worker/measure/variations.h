// Other inputs than those in a workspace's images, as patches to them.
#pragma once

#include "worker/device/shared_buffer.h"
#include "worker/measure/workspace.h"

namespace ksweep {

// How many of a tensor's elements, from the first on, get other values: all, unless the tensor is large.
std::size_t varied_elements(const Tensor& tensor);

struct Magnitude {
  int shift = 0;  // the sign of what is added
  int scale = 0;  // the sign of the exponent of the factor
};

// Each function draws anew, from the seed and the number of draws so far.
class Variations {
 public:
  Variations(HeatHost& host, const HeatJob& job, const Workspace& workspace);

  // The buffers of the inputs that Tensor::is_random().
  const std::vector<std::size_t>& random_inputs() const { return random_inputs_; }
  bool has_random_floats() const;

  Patches redrawn();
  // For a case without random inputs: the poison in place of what a call has written.
  Patches with_outputs_poisoned() const;
  // Both change a few inner elements of those inputs, at places that a sample at even steps would miss.
  Patches with_few_replaced(std::span<const std::size_t> buffers);
  Patches with_two_swapped();

  // With `are_whole`, it changes all of a large input, and otherwise only its varied_elements().
  Patches rescaled(Magnitude magnitude, bool are_whole) const;
  // The bytes that `are_whole` adds to those patches.
  std::size_t bytes_beyond_parts() const;
  // "`x` and `w` shifted by +128".
  std::string describe(Magnitude magnitude) const;

  // Moves each element of every float input, random or not, by jitter() of its value, up or down. It is for references
  // alone, to learn how much their outputs feel the rounding of each term.
  Patches jittered();
  double jitter() const;

 private:
  const Tensor& tensor(std::size_t buffer) const { return workspace_.images()[buffer].tensor(); }
  Pages draw(const Tensor& like, std::size_t elements);
  std::vector<std::size_t> inner_places(const Tensor& of, std::size_t count);
  // Gives the first elements the dense ones.
  void add_patches(std::size_t buffer, Pages dense, Patches& patches) const;
  Patch element_patch(std::size_t buffer, std::size_t flat, const std::byte* element) const;
  Pages transformed(std::size_t buffer, std::size_t count,
                    const std::function<void(std::span<double>)>& transform) const;

  // Adds the inputs that are computed from those which the patches change.
  Patches with_dependents(Patches patches) const;

  HeatHost& host_;
  const Workspace& workspace_;
  std::uint64_t seed_;
  std::vector<std::size_t> random_inputs_;
  std::uint64_t draws_ = 0;
};

// Patches in the form in which a device applies them between two calls.
class InputChange {
 public:
  // With `repeats_first`, a call for which the inputs are overwritten with their present values comes first.
  InputChange(const Workspace& workspace, Patches patches, bool repeats_first);

  Patches& patches() { return patches_; }
  const LaterCalls& calls() const { return calls_; }

 private:
  Patches patches_;
  std::optional<SharedBuffer> source_;
  LaterCalls calls_;
};

}  // namespace ksweep
