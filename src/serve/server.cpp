#include "serve/server.hpp"

#include <fmt/format.h>
#include <httplib.h>
#include <sys/resource.h>

#include <deque>
#include <thread>

#include "embedded_page.hpp"
#include "serve/guard.hpp"
#include "serve/served_job.hpp"

namespace velours::serve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_body_bytes = 64 << 10;

const std::map<std::string, std::string> usual_headers{
    {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"}};

Request request_of(const httplib::Request& given) {
  Request request{given.method, given.path, {given.params.begin(), given.params.end()}, {}, given.body};
  for (const auto& [name, value] : given.headers) {
    std::string& all = request.headers[lower_case(name)];
    all += (all.empty() ? "" : ",") + value;
  }
  return request;
}

void send(Reply reply, httplib::Response& response) {
  response.status = reply.status;
  reply.headers.insert(usual_headers.begin(), usual_headers.end());
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  response.set_content(std::move(reply.body), reply.type);
}

Reply page_file(const std::string& path) {
  const std::filesystem::path name = path == "/" ? "index.html" : path.substr(1);
  const std::map<std::string, std::string> types{
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  for (const auto& [own_name, text] : embedded_page) {
    if (name == own_name) return {text, types.at(name.extension()) + "; charset=utf-8"};
  }
  throw Refusal(404, "there is nothing at this address");
}

/// A watch that was started a moment ago may still be loading its models.
void await_job(const std::filesystem::path& folder, const Options& options) {
  for (int attempt = 0;; ++attempt) {
    try {
      std::ignore = status_json(folder);
      return;
    } catch (const Error&) {
      constexpr int most_attempts = 40;
      if (attempt == most_attempts || options.cancelled()) throw;
    }
    if (attempt == 0) options.log(LogLevel::info, folder.string() + ": waiting 10 s for a job to begin here");
    std::this_thread::sleep_for(250ms);
  }
}

class Site {
 public:
  explicit Site(const Options& options) : guard_(options) {
    for (const std::filesystem::path& folder : options.jobs) {
      await_job(folder, options);
      jobs_.emplace_back(canonical(folder));
    }
  }

  void attach_to(httplib::Server& server) {
    // Before a body is read.
    server.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      try {
        guard_.admit(request_of(request));
        // The library would build a reply with a copy of a picture for each of a thousand ranges.
        if (request.ranges.size() > 1) throw Refusal(400, "ask for one range at most");
        return httplib::Server::HandlerResponse::Unhandled;
      } catch (const Refusal& refusal) {
        send(error_reply(refusal.status, refusal.what()), response);
        return httplib::Server::HandlerResponse::Handled;
      }
    });
    const auto handle = [this](const httplib::Request& request, httplib::Response& response) {
      send(reply_to(request_of(request)), response);
    };
    // A pattern without parameters would be a regular expression, whose matching recurses on each character.
    for (const char* pattern : {"/", "/:a", "/:a/:b", "/:a/:b/:c"}) server.Get(pattern, handle).Post(pattern, handle);
    server.set_error_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
      if (!response.body.empty()) return;
      const bool is_too_large = response.status == 413;
      send(
          error_reply(response.status, is_too_large ? fmt::format("a request may have at most {} bytes", max_body_bytes)
                                                    : httplib::status_message(response.status)),
          response);
    });
  }

  void update_summaries() {
    for (ServedJob& job : jobs_) job.update_summaries();
  }

 private:
  Reply reply_to(const Request& request) {
    try {
      if (request.only_reads() && !request.path.starts_with("/api/")) return page_file(request.path);
      if (request.path == "/api/login" && !request.only_reads()) return guard_.log_in(request);
      if (request.path == "/api/jobs") return list_jobs();
      return job_for(request).answer(request);
    } catch (const Refusal& refusal) {
      return error_reply(refusal.status, refusal.what());
    } catch (const Error& error) {
      return error_reply(request.only_reads() ? 404 : 409, error.what());
    } catch (const std::exception& error) {
      return error_reply(500, error.what());
    }
  }

  /// By its folder's name, with as many folders above as it takes to tell it from the others.
  [[nodiscard]] std::string name_of(const ServedJob& job) const {
    std::filesystem::path name = job.folder().filename();
    const auto ends_alike = [&](const ServedJob& other) {
      return other.folder() != job.folder() && other.folder().native().ends_with("/" + name.native());
    };
    for (auto above = job.folder().parent_path(); above.has_filename() && std::ranges::any_of(jobs_, ends_alike);
         above = above.parent_path())
      name = above.filename() / name;
    return name;
  }

  [[nodiscard]] Reply list_jobs() const {
    Json names = Json::array();
    for (const ServedJob& job : jobs_) names.push_back(name_of(job));
    return {text_of({{"jobs", names}})};
  }

  ServedJob& job_for(const Request& request) {
    const std::string name = request.parameter("job");
    // Another line's lot must not be closed, or its verdict taken, for a missing parameter.
    if (name.empty() && jobs_.size() > 1 && (!request.only_reads() || request.query.contains("lot")))
      throw Refusal(400, "this server has several jobs; name one, as in ?job=NAME");
    const auto job =
        std::ranges::find_if(jobs_, [&](const ServedJob& one) { return name.empty() || name_of(one) == name; });
    if (job == jobs_.end()) throw Refusal(404, "this server has no job of that name; /api/jobs lists them");
    return *job;
  }

  Guard guard_;
  std::deque<ServedJob> jobs_;
};

/// Gives the port.
int bind_to(httplib::Server& server, const Options& options) {
  // The library's own SO_REUSEPORT would let a second server share the port, and take some of its requests.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  });
  const int port = options.port == 0                                    ? server.bind_to_any_port(options.address)
                   : server.bind_to_port(options.address, options.port) ? options.port
                                                                        : -1;
  if (port >= 0) return port;
  throw Error(fmt::format("cannot listen at {}, port {}: {}; choose another --port or --address", options.address,
                          options.port, std::generic_category().message(errno)));
}

}  // namespace

std::string describe() { return "ready, with cpp-httplib " CPPHTTPLIB_VERSION; }

void run(const Options& options) {
  Site site(options);
  constexpr int behind_a_watch = 10;
  setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), behind_a_watch));

  httplib::Server server;
  site.attach_to(server);
  // Each connection holds a thread, so none is kept open. Browsers also open some in advance, and leave them idle.
  server.new_task_queue = [] { return new httplib::ThreadPool(/*n=*/8, /*max_n=*/128, /*mqr=*/256); };
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(2s).set_tcp_nodelay(true).set_payload_max_length(
      max_body_bytes);
  const int port = bind_to(server, options);
  std::thread listener([&] { server.listen_after_bind(); });
  server.wait_until_ready();
  const bool is_version_6 = options.address.find(':') != std::string::npos;
  options.on_ready(fmt::format("http://{}:{}/", is_version_6 ? "[" + options.address + "]" : options.address, port));
  while (!options.cancelled() && server.is_running()) {
    site.update_summaries();
    std::this_thread::sleep_for(100ms);
  }
  const bool has_failed = !server.is_running();
  server.stop();
  listener.join();
  if (has_failed) throw Error("the server could no longer accept connections");
}

}  // namespace velours::serve
