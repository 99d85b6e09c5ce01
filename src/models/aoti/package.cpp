#include "models/aoti/package.hpp"

#include <nlohmann/json.hpp>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include "models/aoti/input_rules.hpp"
#include "models/archive/archive.hpp"
#include "models/interface/host_network.hpp"

namespace velours::model {
namespace {

using Json = nlohmann::json;

std::string read_ending_in(const Archive& archive, std::string_view end) {
  for (const std::string& name : archive.names()) {
    if (name.starts_with("data/aotinductor/model/") && name.ends_with(end)) return archive.read(name);
  }
  return {};
}

/// Its code would end the process with an illegal instruction.
void expect_runs_here(const Json& metadata) {
  if (metadata.value("AOTI_DEVICE_KEY", "") != "cpu") throw Error("it was compiled for a GPU; compile it for the CPU");
  if (metadata.value("AOTI_MACHINE", "x86_64") != "x86_64")
    throw Error("it was compiled for another kind of processor; compile it on a machine like this one");
  const std::string wanted = metadata.value("AOTI_CPU_ISA", "");
  const std::map<std::string, bool> features{{"AVX2", __builtin_cpu_supports("avx2")},
                                             {"AVX512", __builtin_cpu_supports("avx512f")},
                                             {"AVX512_VNNI", __builtin_cpu_supports("avx512vnni")},
                                             {"AMX", __builtin_cpu_supports("amx-tile")}};
  for (const auto& [name, is_here] : features) {
    if (!is_here && wanted.find(name) != std::string::npos)
      throw Error(fmt::format("it was compiled for a processor with {}; compile it on a machine like this one", name));
  }
}

/// The keys, if the network returns a dictionary. `spec` is PyTorch's description of its outputs.
std::vector<std::string> output_names_in(const std::string& spec) {
  const Json root = Json::parse(spec).at(1);
  if (root.at("type") != "builtins.dict" && root.at("type") != "collections.OrderedDict") return {};
  return Json::parse(root.at("context").get<std::string>());
}

class CompiledNetwork : public Network, public std::enable_shared_from_this<CompiledNetwork> {
 public:
  CompiledNetwork(const std::filesystem::path& file, InputRules rules)
      : rules_(rules),
        weight_bytes_(static_cast<std::int64_t>(file_size(file))),
        loader_(file.string()),
        outputs_(output_names_in(loader_.get_call_spec().at(1))) {}

  [[nodiscard]] Tensors run(const std::vector<at::Tensor>& inputs) const override {
    const auto run_batch = [&](const at::Tensor& images) {
      if (!rules_.allow(images.sizes())) throw Error("its input has the shape " + rules_.text());
      // A copy, since the package may write into its input.
      return loader_.run(
          {images.clone(rules_.is_channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous)});
    };
    return {in_batches(inputs.at(0), rules_.sides[0].least, rules_.sides[0].most, run_batch), outputs_};
  }

  [[nodiscard]] std::int64_t weight_bytes() const override { return weight_bytes_; }

  [[nodiscard]] std::shared_ptr<const Network> on(Gpu& gpu) const override {
    return std::make_shared<ThroughHost>(shared_from_this(), gpu);
  }

 private:
  InputRules rules_;
  std::int64_t weight_bytes_;
  mutable torch::inductor::AOTIModelPackageLoader loader_;  // threads wait for each other in it
  std::vector<std::string> outputs_;
};

class Package : public ModelFile {
 public:
  Package(const std::filesystem::path& file, const CardText& beside) {
    const Archive archive(file);
    const Json metadata =
        Json::parse(read_ending_in(archive, "wrapper_metadata.json"), nullptr, /*allow_exceptions=*/false);
    if (!metadata.is_object() || !std::ranges::all_of(metadata, &Json::is_string))
      throw Error("it has no compiled model called `model`; package one model alone");
    expect_runs_here(metadata);
    const InputRules rules = InputRules::in_wrapper(read_ending_in(archive, "wrapper.cpp"));
    const auto [images, channels, height, width] = rules.sides;
    ModelCard own{.is_grey = channels.most == 1, .assumes_imagenet = false};
    if (std::max(height.most, width.most) <= max_input_side)
      own.input_size = {static_cast<int>(width.most), static_cast<int>(height.most)};
    card_ = parse_card(beside, parse_card({metadata.value(card_file_name, "")}, own));
    network_ = std::make_shared<CompiledNetwork>(file, rules);
  }

  [[nodiscard]] const ModelCard& card() const override { return card_; }

  [[nodiscard]] std::shared_ptr<const Network> network(std::string_view /*path*/,
                                                       const NetworkOptions& options) const override {
    expect_as_exported(options, "a .pt2 package");
    return network_;
  }

 private:
  ModelCard card_;
  std::shared_ptr<const Network> network_;
};

}  // namespace

std::unique_ptr<ModelFile> open_aoti_package(const std::filesystem::path& file, const CardText& beside) {
  return std::make_unique<Package>(file, beside);
}

}  // namespace velours::model
