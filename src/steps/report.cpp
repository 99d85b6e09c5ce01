#include <algorithm>
#include <map>

#include "core/names.hpp"
#include "report/page.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

const Input<Composition> composition_in{"composition", "The figures.", Arity::one, Scope::lot};
const Input<Instances> instances_in{"instances", "The objects to outline. Without them the page has no photos.",
                                    Arity::optional};
const Input<Photo> photo_in{"photo", "The photo to show."};

const Param title_param{"title", Shape::text(), "The page's heading.", "Composition report"};
const Param photos_param{"photos", Shape::integer(0, 100),
                         "How many photos to show: those with the most material under an upper limit, then those with "
                         "the most material.",
                         12};

class Report : public Summary {
 public:
  explicit Report(Check& check)
      : name_(check.step_name()),
        title_(check[title_param].text()),
        most_photos_(check[photos_param].integer()),
        counted_(check.traits(composition_in).classes.value_or(Names())),
        unwanted_(check.traits(composition_in).unwanted) {}

  void begin(OutputFolder* folder) override { file_ = folder->open(name_ + ".html"); }

  void add(const Inputs& inputs) override {
    const Instances* instances = inputs.find(instances_in);
    if (instances == nullptr || most_photos_ == 0) return;
    const Weight weight{area_of(*instances, unwanted_), area_of(*instances, counted_)};
    if (pictures_.size() == most_photos_) {
      const auto lightest = std::prev(pictures_.end());
      if (weight <= lightest->first) return;
      pictures_.erase(lightest);
    }
    // Drawn now, as a host's pixels are only borrowed.
    pictures_.emplace(weight, velours::report::draw_picture(inputs[photo_in], *instances));
  }

  void finish(const Inputs& inputs, const Lot& /*lot*/, Outputs& /*outputs*/) override {
    std::vector<velours::report::Picture> pictures;
    pictures.reserve(pictures_.size());
    for (auto& [weight, picture] : pictures_) pictures.push_back(std::move(picture));
    file_->commit(velours::report::render_page(title_, inputs[composition_in], pictures));
  }

 private:
  using Weight = std::pair<std::int64_t, std::int64_t>;

  static std::int64_t area_of(const Instances& instances, const Names& classes) {
    std::int64_t area = 0;
    for (const Instance& instance : instances.items) {
      if (contains(classes, instance.class_name)) area += instance.mask.area();
    }
    return area;
  }

  std::string name_;
  std::string title_;
  std::size_t most_photos_;
  Names counted_;
  Names unwanted_;
  std::shared_ptr<OutputFolder::File> file_;
  std::multimap<Weight, velours::report::Picture, std::greater<>> pictures_;
};

}  // namespace

Step report() {
  return Step::of<Report>({
      .type = "report",
      .help = "Writes STEP.html, one self-contained page with the verdict, the shares and photos with outlines.",
      .inputs = {composition_in, instances_in, photo_in},
      .params = {title_param, photos_param},
      .known_as = {"send_mail_cod"},
      .only_writes_files = true,
  });
}

}  // namespace velours::steps
