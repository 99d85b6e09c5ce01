#include "models/onnx/onnx_file.hpp"

#include <fstream>

#include "base/text.hpp"
#include "models/interface/host_network.hpp"
#include "models/onnx/known_exports.hpp"
#include "models/onnx/survey.hpp"

namespace velours::model {
namespace {

namespace fs = std::filesystem;

class OnnxFile : public ModelFile {
 public:
  OnnxFile(const fs::path& file, const CardText& beside) {
    std::ifstream stream(file, std::ios::binary);
    std::uintmax_t bytes = file_size(file);
    OnnxPaths paths{file, {}};
    for (const auto& [name, least_size] : external_weights_of(stream)) {
      const fs::path& weights = weight_files_.emplace_back(file.parent_path() / name);
      if (std::error_code absent; !is_regular_file(weights, absent)) {
        throw Error("its weights are in the file " + in_quotes(name) +
                    ", which is not beside it; a model at a URL must hold its own");
      }
      if (file_size(weights) < least_size)
        throw Error("its weights in " + in_quotes(name) + " are cut short; copy or download them again");
      bytes += file_size(weights);
      paths.weights.push_back(name);
    }
    OnnxGraph graph = load_onnx_graph(paths, static_cast<std::int64_t>(bytes));
    network_ = std::move(graph.network);
    card_ = parse_card(beside, card_of(graph.signature));
  }

  [[nodiscard]] const ModelCard& card() const override { return card_; }
  [[nodiscard]] FileFacts facts() const override { return {.weight_files = weight_files_}; }

  [[nodiscard]] std::shared_ptr<const Network> network(std::string_view /*path*/,
                                                       const NetworkOptions& options) const override {
    expect_as_exported(options, "an ONNX file");
    return network_;
  }

 private:
  std::vector<fs::path> weight_files_;
  std::shared_ptr<const Network> network_;
  ModelCard card_;
};

}  // namespace

std::unique_ptr<ModelFile> open_onnx(const fs::path& file, const CardText& beside) {
  return std::make_unique<OnnxFile>(file, beside);
}

}  // namespace velours::model
