#include "quality/report/gallery.hpp"
#include "quality/report/page.hpp"
#include "steps/shared_scenes.hpp"
#include "steps/steps.hpp"
#include "steps/summary_file.hpp"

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
const Param photos_param{
    "photos", Shape::integer(0, 100),
    "How many photos to show: those with the most material that counts against a limit, then those with "
    "the most material. With 0, the belt is not unrolled either.",
    6};
const Param crops_param{"crops", Shape::integer(0, 48),
                        "How many of the objects that weigh most against the limits to show.", 12};

constexpr int crop_side = 280;

class Report : public Summary {
 public:
  explicit Report(Check& check)
      : name_(check.step_name()),
        title_(check[title_param].text()),
        counted_(check.traits(composition_in).classes.value_or(Names())),
        unwanted_(check.traits(composition_in).value<Names>(trait::unwanted)),
        weights_(check.traits(composition_in).value<std::vector<double>>(trait::weights)),
        scenes_(check, photo_in, instances_in, counted_),
        photos_(check[photos_param].integer()),
        crops_(check[crops_param].integer()),
        pictures_(photos_),
        heaviest_(crops_ + (crops_ + 1) / 2) {}

  void begin(OutputFolder* folder) override { file_.begin(folder, name_ + ".html"); }

  void add(const Inputs& inputs) override {
    const Photo& photo = inputs[photo_in];
    if (zone_.empty()) zone_ = photo.info().zone;
    const Instances* instances = inputs.find(instances_in);
    if (instances == nullptr) return;
    const std::optional<belt::Progress>& progress = scenes_.add(inputs).progress;
    if (!progress) return;

    for (const std::int64_t id : progress->removed) heaviest_.remove(id);
    Instances voted = *instances;
    page::Load load;
    for (Instance& instance : voted.items) {
      const auto identity = progress->identities.find(instance.id);
      if (identity == progress->identities.end() || instance.mask.empty()) continue;
      instance.class_name = identity->second.class_name;
      const double weight = weight_of(instance.class_name) * static_cast<double>(instance.mask.area()) /
                            static_cast<double>(voted.photo_size.area());
      if (contains(unwanted_, instance.class_name)) load.first += weight;
      load.second += weight;
      offer_object(inputs, instance, identity->second);
    }
    offer_photo(inputs, voted, *progress, load);
    if (photos_ > 0) worst_stretch_.add(photo, inputs.replayed, voted, *progress, load);
  }

  void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) override {
    const Composition& composition = inputs[composition_in];
    const TimeSlices* slices = inputs.find(slices_in);
    // The page of an open day says which it is, as that of a batch does.
    const std::string title = lot.period.empty() && lot.facts.id.empty() ? title_ : title_ + ", " + lot.period_name();
    if (lot.is_open) {  // what is drawn before the galleries are copied need not be drawn again next time
      decltype(pictures_)::complete({&pictures_}, outputs);
      decltype(heaviest_)::complete({&heaviest_}, outputs);
    }
    std::string html =
        page::render_page({title, composition, slices, inputs.find(tree_in), best_pictures(outputs),
                           heaviest_objects(outputs), worst_stretch_.draw(outputs), unwanted_, page::Captions(zone_)});
    if (file_) file_.take()->commit(html);
    outputs.set(page_out, {title, name_ + ".html", std::move(html), composition,
                           slices != nullptr ? std::optional(*slices) : std::nullopt});
  }

 private:
  /// An object as its sightings so far have it.
  struct Heavy {
    double weight;
    std::string class_name;
    std::int64_t area;

    auto operator<=>(const Heavy& other) const { return weight <=> other.weight; }
  };

  /// A photo, and where on the belt it lies.
  struct Place {
    page::Load load;
    std::uint32_t photo;
    std::uint32_t stretch;
    double travel;

    auto operator<=>(const Place& other) const { return load <=> other.load; }
    [[nodiscard]] bool overlaps(const Place& other) const {
      return stretch == other.stretch && std::abs(travel - other.travel) < 1;
    }
  };

  [[nodiscard]] double weight_of(const std::string& class_name) const {
    return weights_.empty() ? 1 : weights_.at(index_of(counted_, class_name));
  }

  void offer_object(const Inputs& inputs, const Instance& instance, const belt::Identity& identity) {
    auto drawing = identity.sightings > 1 ? heaviest_.remove(identity.id) : std::nullopt;
    const Heavy rank{identity.area * weight_of(identity.class_name), identity.class_name,
                     std::llround(identity.area * static_cast<double>(instance.mask.size().area()))};
    if (!(unwanted_.empty() || contains(unwanted_, identity.class_name)) || !heaviest_.wants(rank)) return;
    if (!drawing || identity.is_best_view) {
      drawing.emplace(inputs[photo_in], inputs.replayed,
                      [instance](const Photo& its) { return page::draw_thumbnail(its, instance, crop_side); });
    }
    heaviest_.add(identity.id, rank, std::move(*drawing));
  }

  /// Photos that overlap will not both be shown. So more are kept until the end, one from each half frame of belt.
  void offer_photo(const Inputs& inputs, const Instances& instances, const belt::Progress& progress, page::Load load) {
    if (progress.overlap == belt::Overlap::found) pictures_.enlarge_to(4 * photos_);
    const Place place{load, progress.photo, progress.stretch, progress.pose.travel};
    if (!pictures_.wants(place)) return;
    const auto [latest, is_first] = latest_places_.try_emplace(inputs[photo_in].info().camera, place);
    if (!is_first && latest->second.stretch == place.stretch &&
        std::floor(2 * latest->second.travel) == std::floor(2 * place.travel)) {
      if (place <= latest->second) return;
      pictures_.remove(latest->second.photo);
    }
    latest->second = place;
    pictures_.add(place.photo, place, {inputs[photo_in], inputs.replayed, [instances](const Photo& its) {
                                         return page::draw_picture(its, instances);
                                       }});
  }

  std::vector<page::Picture> best_pictures(Outputs& outputs) const {
    auto shown = pictures_;
    shown.keep_highest(photos_, std::mem_fn(&Place::overlaps));
    decltype(shown)::complete({&shown}, outputs);
    std::vector<page::Picture> pictures;
    for (auto& [place, picture] : shown.items()) pictures.push_back(std::move(picture));
    return pictures;
  }

  std::vector<Thumbnail> heaviest_objects(Outputs& outputs) const {
    auto shown = heaviest_;
    shown.keep_highest(crops_, [](const Heavy&, const Heavy&) { return false; });
    decltype(shown)::complete({&shown}, outputs);
    std::vector<Thumbnail> thumbnails;
    for (auto& [object, thumbnail] : shown.items()) {
      thumbnail.class_name = object.class_name;
      thumbnail.area = object.area;
      thumbnails.push_back(std::move(thumbnail));
    }
    return thumbnails;
  }

  std::string name_;
  std::string title_;
  std::string zone_;
  Names counted_;
  Names unwanted_;
  std::vector<double> weights_;
  SharedScenes scenes_;
  std::size_t photos_;
  std::size_t crops_;
  page::Gallery<Place, page::Picture> pictures_;
  page::Gallery<Heavy, Thumbnail> heaviest_;    // with room to spare, as a later vote may clear an object
  std::map<std::string, Place> latest_places_;  // by camera
  page::WorstStretch worst_stretch_;
  SummaryFile file_;
};

}  // namespace

Step report() {
  return Step::of<Report>({
      .type = "report",
      .help = "Writes STEP.html, one self-contained page: the verdict, the shares, a timeline, the worst stretch of "
              "belt, photos with outlines "
              "and crops.",
      .inputs = {composition_in, instances_in, slices_in, tree_in, photo_in, signature_in},
      .outputs = {page_out},
      .params = {title_param, photos_param, crops_param},
      .only_writes_files = true,
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
