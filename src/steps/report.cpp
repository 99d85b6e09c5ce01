#include "quality/report/gallery.hpp"
#include "quality/report/page.hpp"
#include "steps/shared_stills.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

namespace page = velours::report;

const Input<Composition> composition_in{"composition", "The figures.", Arity::one, Scope::lot};
const Input<Instances> instances_in{"instances", "The objects to outline. Without them the page has no photos.",
                                    Arity::optional};
const Input<TimeSlices> slices_in{"slices", "From time_split. Without them the timeline goes by the photos' order.",
                                  Arity::optional, Scope::lot};
const Input<CropTree> tree_in{"tree", "A tree to show.", Arity::optional, Scope::lot};
const Input<Photo> photo_in{"photo", "The photo to show."};
const Output<ReportPage> page_out{"page", "The page, for send_mail."};

const Param title_param{"title", Shape::text(), "The page's heading.", "Composition report"};
const Param photos_param{"photos", Shape::integer(0, 100),
                         "How many photos to show: those with the most material under an upper limit, then those with "
                         "the most material.",
                         6};
const Param crops_param{"crops", Shape::integer(0, 48),
                        "How many of the objects that weigh most against the upper limits to show.", 12};

constexpr int crop_side = 280;

class Report : public Summary {
 public:
  explicit Report(Check& check)
      : name_(check.step_name()),
        title_(check[title_param].text()),
        counted_(check.traits(composition_in).classes.value_or(Names())),
        unwanted_(check.traits(composition_in).value<Names>(trait::unwanted)),
        weights_(check.traits(composition_in).value<std::vector<double>>(trait::weights)),
        stills_(check, photo_in, instances_in, counted_),
        pictures_(check[photos_param].integer()),
        heaviest_(check[crops_param].integer()) {}

  void begin(OutputFolder* folder) override {
    if (folder != nullptr) file_ = folder->open(name_ + ".html");
  }

  void add(const Inputs& inputs) override {
    const Instances* instances = inputs.find(instances_in);
    const Photo& photo = inputs[photo_in];
    if (instances == nullptr || stills_.match(inputs).repeats) return;
    std::pair<double, double> unwanted_and_all;
    for (const Instance& instance : instances->items) {
      const double weight = weight_of(instance);
      const bool is_unwanted = contains(unwanted_, instance.class_name);
      if (is_unwanted) unwanted_and_all.first += weight;
      unwanted_and_all.second += weight;
      if (weight == 0 || !(is_unwanted || unwanted_.empty()) || !heaviest_.wants(weight)) continue;
      heaviest_.add(weight, photo, inputs.replayed,
                    [instance](const Photo& its) { return page::draw_thumbnail(its, instance, crop_side); });
    }
    if (!pictures_.wants(unwanted_and_all)) return;
    pictures_.add(unwanted_and_all, photo, inputs.replayed,
                  [found = *instances](const Photo& its) { return page::draw_picture(its, found); });
  }

  void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) override {
    const Composition& composition = inputs[composition_in];
    const TimeSlices* slices = inputs.find(slices_in);
    decltype(pictures_)::complete({&pictures_}, outputs);
    decltype(heaviest_)::complete({&heaviest_}, outputs);
    if (!lot.period.empty()) title_ += ", " + lot.period;
    std::string html = page::render_page(
        {title_, composition, slices, inputs.find(tree_in), pictures_.take(), heaviest_.take(), !unwanted_.empty()});
    if (file_) file_->commit(html);
    outputs.set(page_out, {title_, name_ + ".html", std::move(html), composition,
                           slices != nullptr ? std::optional(*slices) : std::nullopt});
  }

 private:
  [[nodiscard]] double weight_of(const Instance& instance) const {
    const std::size_t index = index_of(counted_, instance.class_name);
    if (index == counted_.size()) return 0;
    const double part_of_frame =
        static_cast<double>(instance.mask.area()) / static_cast<double>(instance.mask.size().area());
    return part_of_frame * (weights_.empty() ? 1 : weights_.at(index));
  }

  std::string name_;
  std::string title_;
  Names counted_;
  Names unwanted_;
  std::vector<double> weights_;
  SharedStills stills_;
  page::Gallery<std::pair<double, double>, page::Picture> pictures_;
  page::Gallery<double, Thumbnail> heaviest_;
  std::shared_ptr<OutputFolder::File> file_;
};

}  // namespace

Step report() {
  return Step::of<Report>({
      .type = "report",
      .help = "Writes STEP.html, one self-contained page: the verdict, the shares, a timeline, photos with outlines "
              "and crops.",
      .inputs = {composition_in, instances_in, slices_in, tree_in, photo_in, signature_in},
      .outputs = {page_out},
      .params = {title_param, photos_param, crops_param},
      .only_writes_files = true,
  });
}

}  // namespace velours::steps
