#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>

#include "base/text.hpp"
#include "quality/outputs/webhook.hpp"
#include "steps/checks.hpp"
#include "steps/sending.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

const Param url_param{"url", Shape::text(), "The https:// or http:// address to post to."};
const Param url_env_param{"url_env", Shape::text(),
                          "In place of `url`: the environment variable that holds an address with a token or a login."};
const Param secret_env_param{"secret_env", Shape::text(),
                             "The environment variable that holds the signing secret, in Base64.",
                             "VELOURS_WEBHOOK_SECRET"};

std::string read_url(Check& check) {
  if (check.given(url_param) == check.given(url_env_param)) {
    check.error(check.where(), "set one of url and url_env");
    return {};
  }
  const bool is_written = check.given(url_param);
  const Location& where = check[is_written ? url_param : url_env_param].where();
  std::string url(trimmed(is_written ? check[url_param].text() : read_secret(check, url_env_param, "address")));
  const std::string lower = lower_case(url);
  const std::vector<std::string_view> parts = split(lower, '/');
  if (!lower.starts_with("https://") && !lower.starts_with("http://")) {
    if (!url.empty()) check.error(where, "the address must start with https:// or http://");
  } else if (parts.at(2).empty() || url.find_first_of(" \t\r\n") != std::string::npos) {
    check.error(where, "the address needs a host, and may have no spaces");
  } else if (is_written && parts[2].find('@') != std::string_view::npos) {
    check.error(where,
                "a login does not belong in the pipeline; put the address in a variable, and name that as url_env");
  }
  return url;
}

std::string read_key(Check& check) {
  const std::string secret =
      read_secret(check, secret_env_param, "signing secret, such as one from `openssl rand -base64 32`");
  constexpr std::size_t least_bytes = 24;  // as the specification asks
  std::string key;
  if (!secret.empty() && (!absl::Base64Unescape(absl::StripPrefix(std::string(trimmed(secret)), "whsec_"), &key) ||
                          key.size() < least_bytes)) {
    check.error(check[secret_env_param].where(),
                "the signing secret must be at least 24 bytes in Base64; make one with `openssl rand -base64 32`");
  }
  return key;
}

class SendWebhook : public SendJson {
 public:
  explicit SendWebhook(Check& check)
      : SendJson(check, outputs::new_sender(outputs::Webhook{read_url(check), read_key(check), read_ca_file(check)})) {
    expect_part(check, outputs::expect_webhooks);
  }
};

}  // namespace

Step send_webhook() {
  return Step::of<SendWebhook>({
      .type = "send_webhook",
      .help = "Posts each verdict and each alarm as signed JSON. A job queues them, and tries until they have arrived.",
      .inputs = {SendJson::composition_in, SendJson::slices_in},
      .params = {url_param, url_env_param, secret_env_param, ca_file_param, SendJson::line_param},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
