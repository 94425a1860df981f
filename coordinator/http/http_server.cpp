#include "coordinator/http/http_server.h"

#include <httplib.h>

#include <atomic>
#include <future>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/net/client.h"
#include "coordinator/folder/sweep_report.h"
#include "coordinator/formats/fleet_status.h"
#include "coordinator/formats/spool.h"
#include "coordinator/history/history_format.h"
#include "coordinator/http/metrics.h"
#include "coordinator/store/store.h"

namespace ksweep {
namespace {

constexpr const char* kPlain = "text/plain; charset=utf-8";
constexpr const char* kHtml = "text/html; charset=utf-8";
constexpr const char* kJson = "application/json";

const std::map<std::string, std::pair<Format, const char*>> kExtensions = {
    {"html", {Format::html, kHtml}},
    {"json", {Format::json, kJson}},
    {"csv", {Format::csv, "text/csv; charset=utf-8"}},
    {"md", {Format::markdown, kPlain}},
    {"xml", {Format::junit, "application/xml"}},
    {"txt", {Format::text, kPlain}}};

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

// With a stated length, since the library would compress anything else, at seconds a megabyte.
void reply(httplib::Response& response, const char* type, const std::function<void(const Write&)>& produce) {
  const auto content = std::make_shared<Spool>();
  produce([&](std::string_view piece) { content->add(piece); });
  response.set_content_provider(content->size(), type,
                                [content](std::size_t skip, std::size_t left, httplib::DataSink& sink) {
                                  content->write_to([&](std::string_view piece) {
                                    const std::size_t skipped = std::min(skip, piece.size());
                                    skip -= skipped;
                                    piece = piece.substr(skipped, left);
                                    if (!piece.empty() && sink.write(piece.data(), piece.size())) left -= piece.size();
                                  });
                                  return left == 0;
                                });
}

void reply(httplib::Response& response, const char* type, const std::string& content) {
  reply(response, type, [&](const Write& write) { write(content); });
}

void refuse(httplib::Response& response, int status, std::string_view reason) {
  response.status = status;
  response.set_content(one_line(reason) + '\n', kPlain);
}

}  // namespace

class HttpServer::Routes {
 public:
  Routes(fs::path coordinator, HostAndPort& address)
      : coordinator_(std::move(coordinator)), is_local_(is_loopback(address.host)) {
    using Request = httplib::Request;
    route("/", [](const Request&, auto& response) { reply(response, kHtml, fleet_page()); });
    route("/healthz", [this](const Request&, auto& response) {
      client().ask<Missing>(Missing{});
      reply(response, kPlain, "ok\n");
    });
    route("/metrics", [this](const Request&, auto& response) {
      const auto [sweeps, workers] = fleet();
      reply(response, "text/plain; version=0.0.4; charset=utf-8", metrics_of(sweeps, workers));
    });
    route(R"(/status\.json)", [this](const Request&, auto& response) {
      const auto [sweeps, workers] = fleet();
      reply(response, kJson, status_json(sweeps, workers));
    });
    route(R"(/sweeps/([1-9]\d{0,17}|last)/report\.(html|json|csv|md|xml|txt))", [this](const Request& request,
                                                                                       auto& response) {
      report(request.matches[1] == "last" ? kLastSweep : std::stoull(request.matches[1]), request.matches[2], response);
    });
    route(R"(/history\.(html|json))",
          [this](const Request& request, auto& response) { history(request.matches[1] == "html", response); });
    http_.set_pre_routing_handler([this](const Request& request, httplib::Response& response) {
      return admits(request, response) ? httplib::Server::HandlerResponse::Unhandled
                                       : httplib::Server::HandlerResponse::Handled;
    });
    http_.set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
    http_.set_keep_alive_max_count(1).set_keep_alive_timeout(1);
    // The library's own options would let a second server share the port.
    http_.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    const int port = address.port == 0                                ? http_.bind_to_any_port(address.host)
                     : http_.bind_to_port(address.host, address.port) ? address.port
                                                                      : -1;
    if (port < 0) throw_errno("serve HTTP at", address.text());
    address.port = static_cast<std::uint16_t>(port);
    serving_ = std::async(std::launch::async, [this] { http_.listen_after_bind(); });
  }

  // A stop before it has begun to listen would be lost.
  ~Routes() {
    is_stopping_ = true;
    while (serving_.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready && !http_.is_running()) {
    }
    http_.stop();
  }

 private:
  void route(const std::string& pattern, const httplib::Server::Handler& handle) {
    http_.Get(pattern, [handle](const httplib::Request& request, httplib::Response& response) {
      try {
        handle(request, response);
      } catch (const UsageError& error) {
        refuse(response, 404, error.what());
      } catch (const std::exception& error) {
        refuse(response, 503, error.what());
      }
    });
  }

  // A web site can point a name of its own at the loopback address, and would then read these pages through a browser.
  bool admits(const httplib::Request& request, httplib::Response& response) const {
    const std::string host = request.get_header_value("Host");
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      refuse(response, 405, "this server is read-only");
    } else if (is_local_ && !is_loopback(host.ends_with(']') ? host : host.substr(0, host.rfind(':')))) {
      refuse(response, 403, "this server answers only as localhost; for other names, give --http a host");
    } else if (request.ranges.size() > 1) {
      refuse(response, 416, "ask for one range at a time");
    } else {
      return true;
    }
    return false;
  }

  void check_running() const {
    if (is_stopping_) throw Error("the coordinator is stopping");
  }

  Client client() const {
    constexpr double kSecondsToReply = 10;
    return Client(coordinator_, [this, start = Clock::now()] {
      check_running();
      if (seconds_since(start) > kSecondsToReply) throw Error("the coordinator does not answer");
    });
  }

  std::pair<std::vector<Progress>, std::vector<WorkerStatus>> fleet() const {
    Client asking = client();
    return {asking.ask<Sweeps>(AskSweeps{}).sweeps, in_order(asking.ask<Workers>(AskWorkers{})).workers};
  }

  // One at a time, which bounds their memory, and leaves threads for the other pages.
  std::unique_lock<std::timed_mutex> take_turn() {
    std::unique_lock turn(reporting_, std::chrono::seconds(5));
    if (!turn) throw Error("another report is being made; try again");
    return turn;
  }

  // Of the latest sweeps that have finished.
  void history(bool as_page, httplib::Response& response) {
    constexpr std::size_t kMostSweeps = 100;
    constexpr std::uint64_t kMostResults = 200'000;
    std::vector<Progress> sweeps = client().ask<Sweeps>(AskSweeps{}).sweeps;
    std::ranges::sort(sweeps, std::greater(), &Progress::sweep);
    std::vector<SweepId> chosen;
    std::uint64_t results = 0;
    for (const Progress& sweep : sweeps) {
      if (sweep.state != SweepState::finished) continue;
      results += sweep.total;
      if (chosen.size() == kMostSweeps || results > kMostResults) break;
      chosen.push_back(sweep.sweep);
    }
    const auto turn = take_turn();
    Store store(coordinator_);
    store.freeze_view();
    History followed(chosen.size(), {}, {});
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      check_running();
      followed.add(i, std::to_string(chosen[i]), whole_report(store, store.snapshot(chosen[i])));
    }
    followed.finish();
    reply(response, as_page ? kHtml : kJson,
          [&](const Write& write) { as_page ? write(history_page(followed)) : write_history_json(followed, write); });
  }

  void report(SweepId sweep, const std::string& extension, httplib::Response& response) {
    const auto turn = take_turn();
    Store store(coordinator_);
    store.freeze_view();
    const auto& [format, type] = kExtensions.at(extension);
    reply(response, type,
          [&, format = format](const Write& write) { export_sweep(store, store.snapshot(sweep), format, write); });
  }

  fs::path coordinator_;
  bool is_local_;
  std::atomic<bool> is_stopping_ = false;
  std::timed_mutex reporting_;
  httplib::Server http_;
  std::future<void> serving_;  // last, since it uses the others
};

HostAndPort http_address(const std::string& text) {
  return parse_address(text.find_first_not_of("0123456789") == std::string::npos ? "127.0.0.1:" + text : text);
}

HttpServer::HttpServer(const fs::path& coordinator, const HostAndPort& address)
    : address_(address), routes_(std::make_unique<Routes>(coordinator, address_)) {}

HttpServer::~HttpServer() = default;

}  // namespace ksweep
