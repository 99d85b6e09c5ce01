// A backend that is not TorchScript, with nothing but what models/interface asks for.
#include <ATen/ops/empty.h>
#include <doctest/doctest.h>

#include "models/interface/tensors.hpp"
#include "models/one_stage.hpp"

namespace velours::model {
namespace {

at::Tensor floats(const std::vector<float>& values, at::IntArrayRef shape) {
  const at::Tensor tensor = at::empty(shape);
  std::ranges::copy(values, tensor.mutable_data_ptr<float>());
  return tensor;
}

/// Finds one box, on the left half of its input, and is as sure of it as the input is bright.
class LeftHalf : public Network {
 public:
  [[nodiscard]] Tensors run(const std::vector<at::Tensor>& inputs) const override {
    const at::Tensor& image = inputs.at(0);
    const auto height = static_cast<float>(image.size(2));
    const auto width = static_cast<float>(image.size(3));
    return {{floats({0, 0, width / 2, height}, {1, 4}), image.mean().reshape({1}), floats({1}, {1}).to(at::kLong)}, {}};
  }
  [[nodiscard]] std::int64_t weight_bytes() const override { return 0; }
  [[nodiscard]] std::shared_ptr<const Network> on(Gpu& /*gpu*/) const override { throw GpuError("CPU only"); }
};

class OwnFormat : public ModelFile {
 public:
  [[nodiscard]] const ModelCard& card() const override { return card_; }
  [[nodiscard]] std::shared_ptr<const Network> network(std::string_view /*path*/,
                                                       const NetworkOptions& /*options*/) const override {
    return std::make_shared<LeftHalf>();
  }

 private:
  ModelCard card_ =
      parse_card({R"({"classes": ["paper", "can"], "detector": {"resize": "stretch", "size": [32, 16]}})"});
};

TEST_CASE("a detector runs on any backend's network") {
  const auto engine = load_one_stage(OwnFormat(), {.masks = false});
  const std::vector<std::uint8_t> pixels(std::size_t{200} * 50, 204);
  const Photo photo = borrow_photo({pixels.data(), {200, 50}, 200, PixelFormat::gray}, {"grey"});
  const Detections found = engine->detect({photo, Rect::of(photo.size()), engine->facts.limits, {}});
  REQUIRE(found.objects.size() == 1);
  const auto& [label, score, box, mask] = found.objects[0];
  CHECK(engine->facts.classes.at(label) == "can");
  CHECK(score == doctest::Approx(0.8));
  CHECK((box.x0 == 0 && box.y0 == 0 && box.x1 == 100 && box.y1 == 50));
}

}  // namespace
}  // namespace velours::model
