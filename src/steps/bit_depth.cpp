#include "steps/steps.hpp"
#include "velours/pipeline.hpp"

namespace velours::steps {
namespace {

const Param bits_param{.name = "bits",
                       .shape = Shape::integer(Photo::least_bit_depth, Photo::greatest_bit_depth),
                       .help = "12 if white is 4095. 16 if the camera's values fill the whole range.",
                       .required = true};

/// Photos are decoded before any step runs, so all its work is to tell the pipeline.
class BitDepth : public PhotoStep {
 public:
  explicit BitDepth(Check& check) {
    check.own_traits().others[Pipeline::bit_depth_trait] = check[bits_param].integer();
  }

  void run(const Inputs& /*inputs*/, Outputs& /*outputs*/) override {}
};

}  // namespace

Step bit_depth() {
  return Step::of<BitDepth>({
      .type = "bit_depth",
      .help = "States how many bits the camera uses in its 16-bit PNG, TIFF, PGM or PPM files.",
      .params = {bits_param},
  });
}

}  // namespace velours::steps
