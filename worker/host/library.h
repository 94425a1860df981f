#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "common/base/error.h"

namespace ksweep {

// A vendor's library, which the worker is not linked to. It stays loaded, so only a helper process may open one.
class Library {
 public:
  // The first of the files that loads. Otherwise throws Error, which ends in `remedy`.
  Library(const std::vector<std::string>& files, std::string remedy) : remedy_(std::move(remedy)) {
    std::string cause;
    for (const std::string& file : files) {
      handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (cause.empty()) cause = dlerror();
    }
    throw Error("{}; {}", cause, remedy_);
  }

  template <class Pointer>
  void bind(Pointer& pointer, const char* symbol) const {
    pointer = reinterpret_cast<Pointer>(dlsym(handle_, symbol));
    if (pointer == nullptr) throw Error("{}; {}", dlerror(), remedy_);
  }

 private:
  void* handle_ = nullptr;
  std::string remedy_;
};

}  // namespace ksweep
