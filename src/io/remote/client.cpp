#include "io/remote/client.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <bit>
#include <map>
#include <mutex>
#include <thread>

#include "io/remote/transfer.hpp"

namespace velours::remote {

using namespace std::chrono_literals;

class Client::Connections {
 public:
  Reply get(const Request& request, const Download& download) {
    constexpr int attempts = 4;
    expect_up(request.server);
    CurlPointer<CURL> handle = take_handle();
    for (int attempt = 1;; ++attempt) {
      try {
        const Reply reply = transfer(handle.get(), request, download);
        const std::scoped_lock lock(mutex_);
        outages_.erase(request.server);
        idle_.push_back(std::move(handle));
        return reply;
      } catch (const Unreachable& error) {
        if (attempt < attempts) {
          std::this_thread::sleep_for(250ms * (1U << static_cast<unsigned>(attempt)));
          continue;
        }
        const std::string reason = fmt::format("{}, after {} attempts", error.what(), attempts);
        const std::scoped_lock lock(mutex_);
        Outage& outage = outages_[request.server];
        ++outage.failures;
        outage.reason = reason;
        throw Unreachable(reason);
      } catch (const Error&) {
        const std::scoped_lock lock(mutex_);
        outages_.erase(request.server);
        throw;
      }
    }
  }

 private:
  struct Outage {
    int failures = 0;
    std::uint64_t requests = 0;  // since it has counted as down
    std::string reason;
  };

  /// Or each of a job's photos would wait out all its attempts. The 1st, 2nd, 4th and so on find out if it is back.
  void expect_up(const std::string& server) {
    constexpr int failures_in_a_row = 5;
    const std::scoped_lock lock(mutex_);
    const auto found = outages_.find(server);
    if (found == outages_.end() || found->second.failures < failures_in_a_row) return;
    if (!std::has_single_bit(++found->second.requests))
      throw Unreachable("the server is down: " + found->second.reason);
  }

  CurlPointer<CURL> take_handle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return owned(libcurl().easy_init());
    CurlPointer<CURL> handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  std::mutex mutex_;
  std::vector<CurlPointer<CURL>> idle_;
  std::map<std::string, Outage> outages_;
};

Client::Client() : connections_(std::make_unique<Connections>()) {}

Client::~Client() = default;

Reply Client::get(const Url& url, const Download& download) { return connections_->get(Request::of(url), download); }

std::vector<StoredObject> Client::list(const Url& prefix) {
  constexpr std::size_t max_page_bytes = std::size_t{32} << 20U;
  constexpr std::size_t max_objects = 10'000'000;
  constexpr int max_pages = 100'000;
  Url bucket = prefix;
  bucket.path.clear();
  std::vector<StoredObject> objects;
  std::string token;
  for (int pages = 0; pages < max_pages && objects.size() <= max_objects; ++pages) {
    const std::string query =
        fmt::format("{}list-type=2&prefix={}", token.empty() ? "" : "continuation-token=" + escaped(token) + "&",
                    escaped(prefix.path));
    std::string xml;
    connections_->get(Request::of(bucket, query), Download::into(xml, max_page_bytes));
    pugi::xml_document document;
    const bool is_whole = document.load_buffer_inplace(xml.data(), xml.size());
    const pugi::xml_node page = document.child("ListBucketResult");
    if (!is_whole || page.empty()) throw Error("the answer is not an S3 listing; check AWS_ENDPOINT_URL");
    for (const pugi::xml_node object : page.children("Contents")) {
      objects.push_back({object.child_value("Key"), object.child_value("ETag")});
    }
    if (!page.child("IsTruncated").text().as_bool()) return objects;
    const std::string next = page.child_value("NextContinuationToken");
    if (next.empty() || next == token) throw Error("the server does not give the listing's next page");
    token = next;
  }
  throw Error("there are more objects than the limit of 10 million; name a longer prefix");
}

}  // namespace velours::remote
