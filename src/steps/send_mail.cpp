#include <fmt/format.h>

#include "base/text.hpp"
#include "io/checksum.hpp"
#include "quality/mail/message.hpp"
#include "quality/mail/sent_notes.hpp"
#include "quality/mail/smtp.hpp"
#include "quality/mail/wording.hpp"
#include "steps/checks.hpp"
#include "steps/sending.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

const Input<ReportPage> report_in{"report", "The page to attach. Its title and verdict make the subject.", Arity::one,
                                  Scope::lot};

const Param to_param{.name = "to",
                     .shape = Shape::list(Shape::text()),
                     .help = "Addresses, each as user@host or Name <user@host>.",
                     .required = true};
const Param from_param{.name = "from", .shape = Shape::text(), .help = "The sender, likewise.", .required = true};
const Param server_param{"server", Shape::text(),
                         "The SMTP server, as HOST or HOST:PORT. The port is 587, 465 or 25, by `security`."};
const Param security_param{
    "security", Shape::choice({"starttls", "tls", "none"}),
    "How the connection is encrypted. The certificate is always verified, and `none` allows no login.", "starttls"};
const Param password_env_param{"password_env", Shape::text(), "The environment variable that holds the password.",
                               "VELOURS_SMTP_PASSWORD"};
const Param when_param{"when", Shape::choice({"always", "not_pass"}), "Whether to mail a lot that passes.", "always"};
const Param alarms_param{"alarms", Shape::flag(), "Whether to mail when a watch's alarm rises and clears.", true};
const Param dry_run_param{"dry_run", Shape::flag(), "Write STEP.eml, and send nothing.", false};

mail::Mailbox read_mailbox(Check& check, const Setting& written) {
  const std::optional<mail::Mailbox> mailbox = mail::Mailbox::read(written.text());
  if (written && !mailbox) {
    check.error(written.where(),
                in_quotes(written.text()) + " is not one address, such as name@example.org; put several in [ ]");
  }
  return mailbox.value_or(mail::Mailbox());
}

mail::Server read_server(Check& check) {
  const std::string& security = check[security_param].text();
  mail::Server server{.host_and_port = {},
                      .security = security == "tls"    ? mail::Security::tls
                                  : security == "none" ? mail::Security::none
                                                       : mail::Security::starttls,
                      .user = check[user_param].text(),
                      .ca_file = read_ca_file(check)};
  expect_part(check, mail::expect_libcurl);
  const int usual_port = security == "tls" ? 465 : security == "none" ? 25 : 587;
  if (const auto address = host_and_port_in(check[server_param].text(), usual_port)) {
    server.host_and_port = fmt::format("{}:{}", address->host, address->port);
  } else {
    check.error(check[server_param].where(),
                "it needs a `server`, as HOST or HOST:PORT and nothing else; or set `dry_run: true`");
  }
  if (server.user.empty()) return server;
  if (server.security == mail::Security::none) {
    check.error(check[user_param].where(),
                "with `security: none` the password could be read on its way; use starttls or tls");
  }
  server.password = read_secret(check, password_env_param, "password");
  return server;
}

/// What a recipient has been told of a job's report: its findings, then all else that would be news. It is not of the
/// page or the wording, which a new release may change.
std::string news_in(const ReportPage& page) {
  const Composition& lot = page.composition;
  std::string rest = fmt::format("{}\n{}", page.title, lot.flagged_photos());
  for (const Doubt doubt : lot.doubts) rest += fmt::format(" {}", to_string(doubt));
  for (const Share& share : lot.classes)
    rest += fmt::format(" {:.6f} {:.6f}", share.area_share.value_or(0), share.estimated_mass_share.value_or(0));
  for (const TimeSlice& slice : page.slices ? std::span(page.slices->items) : std::span<const TimeSlice>()) {
    rest += fmt::format("\n{} {}", slice.name, mail::checksum_of_findings(slice.composition));
  }
  return mail::checksum_of_findings(lot) + "/" + checksum_of(rest);
}

/// A message's address is its recipient.
class AlertSender : public outputs::Sender {
 public:
  AlertSender(mail::Server server, std::string from) : server_(std::move(server)), from_(std::move(from)) {}

  void send(const outputs::Message& message) const override {
    mail::send(server_, from_, message.address, message.body);
  }

 private:
  mail::Server server_;
  std::string from_;
};

class SendMail : public Summary {
 public:
  explicit SendMail(Check& check)
      : name_(check.step_name()),
        message_{read_mailbox(check, check[from_param]), {}},
        always_(check[when_param].text() == "always"),
        mails_alarms_(check[alarms_param].flag()) {
    for (const Setting& written : check[to_param].items()) {
      const mail::Mailbox mailbox = read_mailbox(check, written);
      if (std::ranges::count(message_.to, mailbox.address, &mail::Mailbox::address) == 0)
        message_.to.push_back(mailbox);
    }
    if (check[to_param] && message_.to.empty()) check.error(check[to_param].where(), "to names nobody");
    if (!check[dry_run_param].flag()) server_ = read_server(check);
    if (server_) alert_sender_ = std::make_shared<AlertSender>(*server_, message_.from.address);
    check.own_traits().others[outputs::Sender::trait_name] = alert_sender_;
  }

  void begin(OutputFolder* folder) override { folder_ = folder; }

  void add(const Inputs& /*inputs*/) override {}

  void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) override {
    if (lot.is_open) return;
    const ReportPage& page = inputs[report_in];
    const bool is_correction = !lot.earlier_verdict.empty();
    const bool is_wanted = always_ || !mail::passes(page);
    message_.subject = mail::subject_of(page, is_correction);
    message_.body = mail::body_of(page, lot.earlier_verdict);
    message_.page_name = page.file_name;
    message_.page = page.html;
    if (!server_) {
      if (is_wanted || is_correction) write_draft(name_);
    } else if (!lot.period.empty()) {
      const bool has_failing_slice = page.slices && !page.slices->names_with(Verdict::fail).empty();
      const std::string verdict = page.composition.verdict == Verdict::pass && has_failing_slice
                                      ? "pass, but not throughout"
                                      : std::string(to_string(page.composition.verdict));
      // Whoever had another verdict hears even of a pass. A record of format 1 says only that a mail went out.
      send_for_a_watch(lot.period, verdict, outputs, [&](const std::string& told) {
        return told.empty() ? is_wanted : told == "once" ? is_correction : told != verdict;
      });
    } else if (is_wanted) {
      const std::string news = news_in(page);
      // A record of format 1 has only the findings, each before a space.
      const std::string findings = mail::checksum_of_findings(page.composition) + " ";
      send(/*topic=*/"", news, outputs,
           [&](const std::string& told) { return told != news && told.find(findings) == std::string::npos; });
    }
  }

  void alert(const Alert& alert, OutputFolder& folder, Outputs& outputs) override {
    if (!mails_alarms_ && alert.type.starts_with("alarm.")) return;
    folder_ = &folder;
    message_.subject = alert.subject;
    message_.body = alert.text + "\n";
    if (!server_) return write_draft(alert.id + "." + name_);
    const std::string mime = mail::to_mime(message_, mail::Purpose::sending);
    for (const mail::Mailbox& recipient : message_.to) {
      const std::string subject = (alert.about.empty() ? alert.id : alert.about) + " to " + recipient.address;
      outputs::post(*alert_sender_, name_, subject, alert.id, {alert.id, recipient.address, mime}, folder_, outputs);
    }
  }

 private:
  /// From what a recipient was last told, which is empty if nothing.
  using IsNews = std::function<bool(const std::string&)>;

  void write_draft(const std::string& stem) const {
    if (folder_ != nullptr) folder_->write(stem + ".eml", mail::to_mime(message_, mail::Purpose::draft));
  }

  void send_for_a_watch(const std::string& topic, const std::string& news, Outputs& outputs,
                        const IsNews& is_news) const {
    const std::size_t lasting = send(topic, news, outputs, is_news);
    // One who has left the firm must not keep every day from closing.
    if (lasting == outputs.undelivered.size() && lasting < message_.to.size())
      outputs.warnings = std::exchange(outputs.undelivered, {});
  }

  /// To each recipient alone, so that one wrong address holds up nobody else. Gives how many were refused for good.
  std::size_t send(const std::string& topic, const std::string& news, Outputs& outputs, const IsNews& is_news) const {
    OutputFolder::Notes* notes = folder_ != nullptr ? folder_->notes : nullptr;
    const std::string mime = mail::to_mime(message_, mail::Purpose::sending);
    std::size_t lasting = 0;
    for (const mail::Mailbox& recipient : message_.to) {
      const std::string key = mail::note_key(name_, topic, recipient.address);
      const std::string told = notes != nullptr ? notes->recall(key) : "";
      try {
        if (is_news(told)) {
          mail::send(*server_, message_.from.address, recipient.address, mime);
        } else if (told.empty()) {
          continue;
        }
      } catch (const mail::Refused& refusal) {
        outputs.undelivered.push_back(
            fmt::format("the mail to {} was not sent: {}", recipient.address, refusal.what()));
        lasting += refusal.for_good ? 1 : 0;
        continue;
      } catch (const Error& error) {
        outputs.undelivered.push_back(
            fmt::format("the mail was not sent through {}: {}", server_->host_and_port, error.what()));
        break;
      }
      if (notes != nullptr && told != news) notes->remember(key, news);
    }
    return lasting;
  }

  std::string name_;
  mail::Message message_;
  bool always_;
  bool mails_alarms_;
  // A dry run has neither.
  std::optional<mail::Server> server_;
  std::shared_ptr<const outputs::Sender> alert_sender_;
  OutputFolder* folder_ = nullptr;
};

}  // namespace

Step send_mail() {
  return Step::of<SendMail>({
      .type = "send_mail",
      .help = "Mails the report, with the verdict in the subject. A job sends each report once, and a watch one for "
              "each closed day or lot, each correction, each alarm and each camera that falls silent.",
      .inputs = {report_in},
      .params = {to_param, from_param, server_param, security_param, user_param, password_env_param, ca_file_param,
                 when_param, alarms_param, dry_run_param},
      .known_as = {"send_mail_cod"},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
