#include "steps/model_checks.hpp"

#include "io/checksum.hpp"
#include "steps/checks.hpp"

namespace velours::steps {

ModelChecks::ModelChecks(Check& check, const Traits& instances, Names classes) {
  load_file(check, check[accuracy_param], [&](const std::filesystem::path& file) {
    named_ = {std::make_shared<Accuracy>(read_accuracy(file)), file.filename()};
  });
  if (instances.has(trait::accuracy)) {
    try {
      Accuracy accuracy = Accuracy::parse(nlohmann::json::parse(instances.value<std::string>(trait::accuracy)));
      of_card_ = {std::make_shared<Accuracy>(std::move(accuracy)), "the model's card", /*is_of_this_model=*/true};
    } catch (const Error& error) {
      check.error(check.where(), std::string("cannot use the model's card: ") + error.what());
    }
  }
  if (check[audit_param].items().empty() || !instances.classes) return;
  const auto audit = std::make_shared<AuditLabels>(std::move(classes), instances.has(trait::boxes_only));
  for (const Setting& file : check[audit_param].items())
    load_file(check, file, [&](const std::filesystem::path& path) { audit->add(path, checksum_of_file(path)); });
  check.own_traits().others[AuditLabels::trait_name] = audit_ = audit;
}

KnownAccuracy ModelChecks::accuracy_for(const Lot& lot) const {
  if (named_.accuracy) return named_;
  if (lot.evaluation_file.empty()) return of_card_;
  try {
    return {std::make_shared<Accuracy>(read_accuracy(lot.evaluation_file)), lot.evaluation_file.filename(),
            /*is_of_this_model=*/true};
  } catch (const Error& error) {
    throw Error(lot.evaluation_file.string() + ": " + error.what());
  }
}

Value replace_by_labels(const Instances& found, Instances labelled) {
  int next_id = 0;
  for (const Instance& one : labelled.items) next_id = std::max(next_id, one.id + 1);
  const auto matches = evaluation::Overlaps(found.items, labelled.items, evaluation::Extent::box).matches();
  for (std::size_t i = 0; i < matches.size(); ++i) {
    // One that was only redrawn must not take its own object away.
    const auto lies_on_it = [&](const Instance& one) {
      return 2 * overlap_area(one.mask, found.items[i].mask) > found.items[i].mask.area();
    };
    if (!matches[i].labelled && std::ranges::none_of(labelled.items, lies_on_it))
      labelled.removed.emplace_back(found.items[i]).id = next_id++;
  }
  return Value::of(std::move(labelled));
}

}  // namespace velours::steps
