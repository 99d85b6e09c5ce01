#include "serve/guard.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <random>

namespace velours::serve {
namespace {

enum class Address { none, loopback, other };

Address kind_of(const std::string& text) {
  if (in_addr four{}; inet_pton(AF_INET, text.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ? Address::loopback : Address::other;
  if (in6_addr six{}; inet_pton(AF_INET6, text.c_str(), &six) == 1)
    return IN6_IS_ADDR_LOOPBACK(&six) ? Address::loopback : Address::other;
  return text == "localhost" ? Address::loopback : Address::none;
}

/// Without a port or brackets, in lower case.
std::string host_in(const std::string& header) {
  const std::string lower = lower_case(header);
  return lower.starts_with('[') ? lower.substr(1, lower.find(']') - 1) : lower.substr(0, lower.find(':'));
}

/// It takes as long wherever they differ.
bool is_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

/// A form of another site can send neither JSON nor the right origin, and a script there must ask first, in vain.
void expect_own_site(const Request& request) {
  const std::string origin = lower_case(request.header("origin"));
  const std::string host = lower_case(request.header("host"));
  if (!origin.empty() && origin != "http://" + host && origin != "https://" + host)
    throw Refusal(403, "another site may not change anything here; a proxy must pass the Host header on");
  const std::string type = lower_case(request.header("content-type"));
  if (type != "application/json" && !type.starts_with("application/json;"))
    throw Refusal(415, "send JSON, with the header Content-Type: application/json");
}

}  // namespace

Guard::Guard(const Options& options) {
  if (kind_of(options.address) == Address::none) throw Error("--address takes an IP address, such as 0.0.0.0");
  if (const char* token = std::getenv(token_variable)) token_ = token;
  const bool is_private = kind_of(options.address) == Address::loopback && options.host_names.empty();
  constexpr std::size_t shortest = 16;
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (token_.empty() ? !is_private : token_.size() < shortest || !std::ranges::all_of(token_, is_plain)) {
    throw Error(fmt::format(
        "{}set {} to a secret of at least {} ASCII characters without spaces, such as one from `openssl rand -hex 16`",
        is_private ? "" : "other machines could reach this server; ", token_variable, shortest));
  }
  for (const std::string& name : options.host_names) host_names_.insert(host_in(name));
  std::array<char, HOST_NAME_MAX + 1> own_name{};
  if (!is_private && gethostname(own_name.data(), HOST_NAME_MAX) == 0) host_names_.insert(lower_case(own_name.data()));
  std::random_device random;
  cookie_name_ = fmt::format("velours-{}", options.port);
  cookie_value_ = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

/// A site that points its own name at this machine gets no answer. It cannot do that with an address.
bool Guard::is_own_host(const std::string& header) const {
  const std::string host = host_in(header);
  return kind_of(host) == Address::loopback || (!token_.empty() && kind_of(host) == Address::other) ||
         host_names_.contains(host);
}

bool Guard::is_known(const Request& request) const {
  constexpr std::string_view scheme = "bearer ";
  if (const std::string header = request.header("authorization"); lower_case(header).starts_with(scheme))
    return is_secret(header.substr(scheme.size()), token_);
  const std::string cookies = "; " + request.header("cookie") + ";";
  const std::size_t name = cookies.find("; " + cookie_name_ + "=");
  if (name == std::string::npos) return false;
  const std::size_t value = cookies.find('=', name) + 1;
  return is_secret(cookies.substr(value, cookies.find(';', value) - value), cookie_value_);
}

void Guard::admit(const Request& request) const {
  if (!is_own_host(request.header("host")))
    throw Refusal(403, "this server does not go by that name; start it with --allow-host NAME");
  if (token_.empty() && (request.headers.contains("forwarded") || request.headers.contains("x-forwarded-for")))
    throw Refusal(403, fmt::format("behind a proxy, this server needs {}", token_variable));
  if (!request.only_reads()) expect_own_site(request);
  // The page's own files hold nothing of a job, and must load to ask for the token.
  if (!token_.empty() && request.path.starts_with("/api/") && !is_known(request))
    throw Refusal(401, "this server needs its token, as the header Authorization: Bearer TOKEN");
}

Reply Guard::log_in(const Request& request) const {
  const bool has_tls = request.header("origin").starts_with("https://");
  return {.body = "{}",
          .headers = {{"Set-Cookie", fmt::format("{}={}; HttpOnly; SameSite=Strict{}", cookie_name_, cookie_value_,
                                                 has_tls ? "; Secure" : "")}}};
}

}  // namespace velours::serve
