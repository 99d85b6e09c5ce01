#include <ATen/ops/empty.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "models/archive/archive.hpp"
#include "models/interface/host_network.hpp"
#include "models/onnx/onnx_file.hpp"
#include "models/onnx/runtime.hpp"
#include "models/onnx/survey.hpp"

namespace velours::model {
namespace {

using Json = nlohmann::json;
constexpr int format_version = 1;

class RcnnBundle : public ModelFile {
 public:
  RcnnBundle(const std::filesystem::path& file, const CardText& beside)
      : archive_(file),
        settings_(Json::parse(archive_.read(rcnn_settings_name), nullptr, /*allow_exceptions=*/false)),
        card_(parse_card(beside, parse_card({archive_.read(std::string("extra/") + card_file_name)}))) {
    if (setting<int>("format") != format_version) throw Error("it is from a newer Velours; update this one");
  }

  [[nodiscard]] const ModelCard& card() const override { return card_; }

  [[nodiscard]] std::shared_ptr<const Network> network(std::string_view path,
                                                       const NetworkOptions& options) const override {
    expect_as_exported(options, "an .rcnn file");
    const auto read = [archive = archive_, name = std::string(path) + ".onnx"] { return archive.read(name); };
    std::istringstream bytes(read());
    if (!external_weights_of(bytes).empty()) throw Error(fmt::format("its {} wants weights from outside it", path));
    return load_onnx_graph(read, std::ssize(bytes.view())).network;
  }

  [[nodiscard]] bool has(std::string_view path) const override {
    const auto is_within = [&](const std::string& name) { return name.starts_with(fmt::format("{}.", path)); };
    return settings_.contains(path) || std::ranges::any_of(archive_.names(), is_within) ||
           std::ranges::any_of(settings_.items(), [&](const auto& entry) { return is_within(entry.key()); });
  }

  [[nodiscard]] std::vector<double> numbers(std::string_view path) const override {
    auto values = setting<std::vector<double>>(path);
    if (values.empty()) throw Error(fmt::format("its {} is empty", path));
    return values;
  }

  [[nodiscard]] std::vector<std::string> texts(std::string_view path) const override {
    return setting<std::vector<std::string>>(path);
  }

  /// The only ones are anchors: for each level, a row of four corners for each shape.
  [[nodiscard]] std::vector<at::Tensor> tensors(std::string_view path) const override {
    std::vector<at::Tensor> levels;
    for (const auto& rows : setting<std::vector<std::vector<std::array<float, 4>>>>(path)) {
      auto* values = levels.emplace_back(at::empty({std::ssize(rows), 4})).mutable_data_ptr<float>();
      for (const auto& row : rows) values = std::ranges::copy(row, values).out;
    }
    return levels;
  }

 private:
  template <class T>
  [[nodiscard]] T setting(std::string_view path) const {
    try {
      return settings_.at(path).get<T>();
    } catch (const Json::exception&) {
      throw Error(fmt::format("its {} lacks {}, or has something else there", rcnn_settings_name, path));
    }
  }

  Archive archive_;
  Json settings_;
  ModelCard card_;
};

}  // namespace

std::unique_ptr<ModelFile> open_rcnn_bundle(const std::filesystem::path& file, const CardText& beside) {
  return std::make_unique<RcnnBundle>(file, beside);
}

}  // namespace velours::model
