#include "velours/frame_signature.hpp"

#include <cstring>

#include "base/json.hpp"
#include "device/gpu/pixels.hpp"
#include "models/kernel_trial.hpp"
#include "types/data_types.hpp"
#include "velours/step.hpp"

namespace velours {
namespace {

std::string save(const FrameSignature& signature) {
  return {reinterpret_cast<const char*>(signature.cells.data()), sizeof signature.cells};
}

FrameSignature load(std::string_view bytes) {
  FrameSignature signature;
  if (bytes.size() != sizeof signature.cells) throw Error("a stored frame signature is damaged");
  std::memcpy(signature.cells.data(), bytes.data(), bytes.size());
  return signature;
}

}  // namespace

std::string FrameSignature::json() const {
  Json text{{"columns", columns}, {"rows", rows}};
  for (const Cell& cell : cells) {
    text["luma"].push_back(cell.luma);
    text["detail"].push_back(cell.detail);
  }
  return json_text(text);
}

DataType frame_signature_type() {
  DataType type = DataType::of<FrameSignature>("A photo's brightness and detail in 48×27 cells.", save, load);
  type.from_photo = [](const Photo& photo, const Resources& resources) {
    if (resources.gpu != nullptr && photo.borrowed() && photo.borrowed()->gpu)
      model::expect_sound_kernels(*resources.gpu);
    return Value::of(gpu::signature_of(photo, resources.gpu));
  };
  return type;
}

}  // namespace velours
