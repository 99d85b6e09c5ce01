// What the steps that send have in common.
#pragma once

#include "quality/outputs/sender.hpp"
#include "velours/report.hpp"

namespace velours::steps {

inline const Param ca_file_param{"ca_file", Shape::file(),
                                 "Certificates to trust, in PEM, for a server with a private authority."};
inline const Param user_param{"user", Shape::text(), "The name to log in with."};

/// Empty if there is none.
std::string read_ca_file(const Check& check);

struct HostAndPort {
  std::string host;  ///< An IPv6 address is in brackets.
  int port = 0;
};

/// From HOST or HOST:PORT. None for any other text.
std::optional<HostAndPort> host_and_port_in(const std::string& text, int usual_port);

/// Reports the Error with which `expect` says that an optional part is missing.
void expect_part(Check& check, void (*expect)());

/// A summary that gives verdicts and alerts to a program, as JSON. docs/outputs.md describes it.
class SendJson : public Summary {
 public:
  static inline const Input<Composition> composition_in{"composition", "The verdict and the figures.", Arity::one,
                                                        Scope::lot};
  static inline const Input<TimeSlices> slices_in{"slices", "If wired, a verdict names the slices that fail.",
                                                  Arity::optional, Scope::lot};
  static inline const Param line_param{"line", Shape::text(), "A name for this line, which each message then carries."};

  void begin(OutputFolder* folder) override { folder_ = folder; }
  void add(const Inputs& /*inputs*/) override {}
  void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) override;
  void alert(const Alert& alert, OutputFolder& folder, Outputs& outputs) override;

 protected:
  /// A message's address is its type up to the first dot.
  SendJson(Check& check, std::shared_ptr<const outputs::Sender> sender);

 private:
  [[nodiscard]] outputs::Message message_of(const std::string& id, const std::string& type,
                                            const std::string& data) const;

  std::string name_;
  std::string line_;
  std::shared_ptr<const outputs::Sender> sender_;
  OutputFolder* folder_ = nullptr;
};

}  // namespace velours::steps
