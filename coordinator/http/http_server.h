// A coordinator's read-only pages. It asks the coordinator as any client does, so it holds up no job.
#pragma once

#include "common/net/keys.h"

namespace ksweep {

// From [HOST:]PORT. Throws UsageError.
HostAndPort http_address(const std::string& text);

// Serves on its own threads for as long as it lives.
class HttpServer {
 public:
  HttpServer(const fs::path& coordinator, const HostAndPort& address);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  const HostAndPort& address() const { return address_; }

 private:
  class Routes;

  HostAndPort address_;
  std::unique_ptr<Routes> routes_;
};

}  // namespace ksweep
