#include <fmt/format.h>

#include "quality/statistics/report_files.hpp"
#include "quality/time/slicer.hpp"
#include "steps/steps.hpp"
#include "steps/summary_file.hpp"
#include "steps/timetable_params.hpp"

namespace velours::steps {
namespace {

const Input<Composition> composition_in{"composition", "The lot to cut up, with its groups and limits.", Arity::one,
                                        Scope::lot};
const Output<TimeSlices> slices_out{"slices", "Each slice's shares and verdict."};

class TimeSplit : public Summary {
 public:
  explicit TimeSplit(Check& check) : name_(check.step_name()), timetable_(declare_timetable(check, check.params())) {}

  void begin(OutputFolder* folder) override {
    json_.begin(folder, name_ + ".json");
    csv_.begin(folder, name_ + ".csv");
  }

  void add(const Inputs& /*inputs*/) override {}

  void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) override {
    try {
      timetable_.take_requests_from(lot.requested_lots_file);
      timetable_.read_lots();
    } catch (const Error& error) {
      outputs.warnings.push_back(fmt::format("{} has changed, and is taken as it was at the start: {}",
                                             timetable_.lots_file.filename().string(), error.what()));
    }
    TimeSlices slices = timing::slice(inputs[composition_in], timetable_.calendar, timetable_.dater());
    if (json_) {
      json_.take()->commit(slices.json());
      csv_.take()->commit(slices_csv(slices));
    }
    outputs.set(slices_out, std::move(slices));
  }

 private:
  std::string name_;
  timing::Timetable timetable_;
  SummaryFile json_;
  SummaryFile csv_;
};

}  // namespace

Step time_split() {
  return Step::of<TimeSplit>({
      .type = "time_split",
      .help = "Gives the composition and its verdict for each hour, shift or lot. Writes STEP.json and STEP.csv.",
      .inputs = {composition_in},
      .outputs = {slices_out},
      .params = timetable_params(),
      .known_as = {"split_time_score"},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
