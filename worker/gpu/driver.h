// What CUDA and HIP have in common, and the little that cuda.cpp and hip.cpp add.
#pragma once

#include "worker/gpu/platform.h"
#include "worker/gpu/vendor_api.h"
#include "worker/host/library.h"

namespace ksweep {

class Driver : public GpuPlatform {
 public:
  using Address = vendor::Address;
  using Handle = vendor::Handle;

  std::vector<GpuInfo> devices() override;
  std::unique_ptr<GpuContext> open(const GpuInfo& device) override;

  // Throws KernelFailure unless the code is 0.
  void check(int code, std::string_view doing) const;

  // Sets the architecture, the driver and the limits, and spells out the bytes in `uuid`.
  virtual void describe(int device, GpuInfo& info) const = 0;
  virtual void make_current(int device) const = 0;
  virtual unsigned event_flags() const { return 0; }
  // Throws KernelFailure if the driver is too old for the object.
  virtual void check_version(const std::string& /*object*/) const {}
  virtual bool can_capture(const Call& /*call*/) const { return true; }
  // Throws KernelFailure if the call cannot be made.
  virtual void configure(Handle function, const Call& call) const = 0;
  virtual void encode(const TensorMap& map, Address address, std::string& bytes) const = 0;
  virtual void launch(Handle function, const Call& call, Handle stream, void** parameters) const = 0;
  virtual std::string probe_object() const = 0;
  virtual std::string fingerprint_object() const = 0;
  virtual std::size_t flush_bytes() const = 0;

#define KSWEEP_DRIVER_POINTER(name, cuda, hip, ...) KSWEEP_POINTER(name, __VA_ARGS__)
  KSWEEP_DRIVER_FUNCTIONS(KSWEEP_DRIVER_POINTER)
#undef KSWEEP_DRIVER_POINTER

 protected:
  enum class Vendor : std::uint8_t { nvidia, amd };
  Driver(const Library& library, Vendor vendor);
  int version_number() const;
};

}  // namespace ksweep
