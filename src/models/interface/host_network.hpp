// For backends whose networks are finished programs: they take tensors in the host's memory, and cannot be changed.
#pragma once

#include <ATen/ops/cat.h>
#include <fmt/format.h>

#include <functional>

#include "models/interface/network.hpp"

namespace velours::model {

/// `format` is such as "an ONNX file".
inline void expect_as_exported(const NetworkOptions& options, std::string_view format) {
  if (options.precision != Precision::fp32 || !options.calibration.empty())
    throw Error(fmt::format("{} runs in the precision that it was exported in; leave `precision` out", format));
  if (options.with_descriptor)
    throw Error(fmt::format("{} does not show the input of its last layer; set descriptors to false", format));
}

/// Runs any number of images on a network that takes from `least` to `most`. A short batch repeats its last image.
inline std::vector<at::Tensor> in_batches(const at::Tensor& images, std::int64_t least, std::int64_t most,
                                          const std::function<std::vector<at::Tensor>(const at::Tensor&)>& run) {
  if (images.size(0) >= least && images.size(0) <= most) return run(images);
  std::vector<std::vector<at::Tensor>> pieces;  // of each output
  for (const at::Tensor& batch : images.split(most)) {
    const std::int64_t count = batch.size(0);
    const at::Tensor filling = batch.slice(0, -1).expand({std::max<std::int64_t>(least - count, 0), -1, -1, -1});
    const std::vector<at::Tensor> outputs = run(at::cat({batch, filling}));
    pieces.resize(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].dim() == 0 || outputs[i].size(0) != std::max(count, least))
        throw Error("its outputs do not have a row for each image of a batch");
      pieces[i].push_back(outputs[i].slice(0, 0, count));
    }
  }
  std::vector<at::Tensor> joined;
  joined.reserve(pieces.size());
  for (const std::vector<at::Tensor>& output : pieces) joined.push_back(at::cat(output));
  return joined;
}

/// Lets such a network serve a session on a GPU.
class ThroughHost : public Network {
 public:
  ThroughHost(std::shared_ptr<const Network> network, const Gpu& gpu)
      : network_(std::move(network)), device_(gpu.torch_device()) {}

  [[nodiscard]] Tensors run(const std::vector<at::Tensor>& inputs) const override {
    std::vector<at::Tensor> on_host = inputs;
    for (at::Tensor& input : on_host) input = input.cpu();
    Tensors outputs = network_->run(on_host);
    for (at::Tensor& output : outputs.values) output = output.to(device_);
    return outputs;
  }
  [[nodiscard]] std::int64_t weight_bytes() const override { return network_->weight_bytes(); }
  [[nodiscard]] std::shared_ptr<const Network> on(Gpu& gpu) const override { return network_->on(gpu); }

 private:
  std::shared_ptr<const Network> network_;
  c10::Device device_;
};

}  // namespace velours::model
