#include "cli/print_evaluation.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "velours/composition.hpp"

namespace velours::cli {

void print_evaluation(const Evaluation& evaluation) {
  const Evaluation::Figures& figures = evaluation.figures;
  if (!evaluation.class_mismatch.empty()) {
    print_wrapped(printable(evaluation.class_mismatch), 0);
    fmt::print("\n");
  }
  for (const Evaluation::Fitness& one : evaluation.fitness) {
    print_wrapped(printable(fmt::format("The model is {}good enough for {}, {}. {}", one.is_good_enough ? "" : "not ",
                                        one.limit.name, to_string(one.limit), one.answer)),
                  0);
  }
  if (!evaluation.fitness.empty()) fmt::print("\n");
  fmt::print("{} on {} labelled photo{}: mask AP {}, box AP {}, recall {}, precision {}\n\n",
             printable(evaluation.step), evaluation.lot.done, evaluation.lot.done == 1 ? "" : "s",
             precision_text(figures.mask.mean), precision_text(figures.box.mean), percent(figures.recall),
             percent(figures.precision));
  std::vector<std::vector<std::string>> rows{
      {"class", "labelled", "found", "right", "mask AP", "box AP", "true share", "measured"}};
  for (const Evaluation::Class& one : figures.classes) {
    if (one.labelled + one.found == 0 && one.true_share.value_or(0) + one.measured_share.value_or(0) == 0) continue;
    rows.push_back({printable(one.name), std::to_string(one.labelled), std::to_string(one.found),
                    std::to_string(one.right), precision_text(one.mask.mean), precision_text(one.box.mean),
                    percent(one.true_share), percent(one.measured_share)});
  }
  print_table(rows, "<>>>>>>>");
  fmt::print("\n");
  for (const std::string& remark : evaluation.remarks) print_wrapped(printable(remark), 0);
  fmt::print("{}\n{}\n", printable(evaluation.page_file.string()), printable(evaluation.json_file.string()));
}

}  // namespace velours::cli
