#include <cmath>

#include "base/text.hpp"
#include "steps/alarm_rules.hpp"
#include "steps/checks.hpp"
#include "steps/steps.hpp"
#include "velours/composition.hpp"
#include "velours/instances.hpp"

namespace velours::steps {
namespace {

const Input<Instances> instances_in{"instances", "The objects to look at for `at_once`.", Arity::optional};
const Input<Composition> composition_in{"composition", "Whose limits raise alarms.", Arity::one, Scope::lot};

const Param window_param{"window", Shape::text(), "How far back the recent figures go: from 5s to 1h.", "5min"};
const Param at_once_param{"at_once", Shape::list(Shape::text()),
                          "Classes of which a single object raises an alarm, such as a battery."};

/// The watch does the work, between its refreshes too.
class Alarms : public Summary {
 public:
  explicit Alarms(Check& check) {
    const Setting& window = check[window_param];
    const double seconds = seconds_in(window.text()).value_or(0);
    if (window && (seconds < 5 || seconds > 3600))
      check.error(window.where(), in_quotes(window.text()) + " is not a duration from 5s to 1h, such as 90s or 5min");
    const Setting& at_once = check[at_once_param];
    if (!at_once.items().empty() && check.wires(instances_in).empty())
      check.error(at_once.where(), "at_once needs the input `instances`");
    for (const Setting& name : at_once.items()) {
      if (name) check.expect_class(check.traits(instances_in), name.text(), name.where());
    }
    check.own_traits().others[AlarmRules::trait_name] =
        AlarmRules{std::chrono::seconds(std::llround(std::fmin(seconds, 3600))), names_in(at_once)};
  }

  void add(const Inputs& /*inputs*/) override {}
  void finish(const Inputs& /*inputs*/, const Lot& /*lot*/, Outputs& /*outputs*/) override {}
};

}  // namespace

Step alarms() {
  return Step::of<Alarms>({
      .type = "alarms",
      .help = "Says when a watch raises an alarm. Without this step, it holds the last five minutes against the first "
              "composition's limits. A batch has no alarms.",
      .inputs = {instances_in, composition_in},
      .params = {window_param, at_once_param},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
