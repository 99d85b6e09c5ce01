#include "models/onnx/survey.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

/// Those of onnx.proto that can lead to a tensor.
enum class Message { model, training, function, graph, node, attribute, sparse_tensor, tensor, external_data };

/// By a message and its field's number.
const std::map<std::pair<Message, std::uint64_t>, Message> nested{
    {{Message::model, 7}, Message::graph},
    {{Message::model, 20}, Message::training},
    {{Message::model, 25}, Message::function},
    {{Message::training, 1}, Message::graph},
    {{Message::training, 2}, Message::graph},
    {{Message::function, 7}, Message::node},
    {{Message::function, 11}, Message::attribute},
    {{Message::graph, 1}, Message::node},
    {{Message::graph, 5}, Message::tensor},
    {{Message::graph, 15}, Message::sparse_tensor},
    {{Message::node, 5}, Message::attribute},
    {{Message::attribute, 5}, Message::tensor},
    {{Message::attribute, 6}, Message::graph},
    {{Message::attribute, 10}, Message::tensor},
    {{Message::attribute, 11}, Message::graph},
    {{Message::attribute, 22}, Message::sparse_tensor},
    {{Message::attribute, 23}, Message::sparse_tensor},
    {{Message::sparse_tensor, 1}, Message::tensor},
    {{Message::sparse_tensor, 2}, Message::tensor},
    {{Message::tensor, 13}, Message::external_data},
};

constexpr const char* cut_short = "the file is cut short; copy or download it again";
constexpr const char* damaged = "the file is damaged; copy or download it again";
constexpr int deepest = 100;  // as protobuf's own parser allows
constexpr std::uint64_t longest_name = 4096;

class Walker {
 public:
  explicit Walker(std::istream& stream) : stream_(stream), size_(stream.seekg(0, std::ios::end).tellg()) {
    stream_.seekg(0);
    walk(Message::model, size_, 0);
    if (!has_graph_) throw Error(cut_short);
  }

  std::map<std::string, std::uint64_t> least_sizes;

 private:
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const int byte = stream_.get();
      if (!stream_) throw Error(cut_short);
      ++position_;
      value |= static_cast<std::uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw Error(damaged);
  }

  /// Of what follows a field's tag. A number is read at once, and leaves none.
  std::uint64_t length_after(std::uint64_t tag) {
    switch (tag % 8) {
      case 0:
        varint();
        return 0;
      case 1:
        return 8;
      case 2:
        return varint();
      case 5:
        return 4;
      default:
        throw Error(damaged);
    }
  }

  std::string text(std::uint64_t length) {
    if (length > longest_name) throw Error(damaged);
    std::string bytes(length, '\0');
    stream_.read(bytes.data(), std::ssize(bytes));
    return bytes;
  }

  void walk(Message message, std::uint64_t end, int depth) {
    if (depth > deepest) throw Error(damaged);
    std::map<std::uint64_t, std::string> entry;  // a key and a value
    while (position_ < end) {
      const std::uint64_t tag = varint();
      const std::uint64_t length = length_after(tag);
      if (position_ > end || length > end - position_) throw Error(depth == 0 ? cut_short : damaged);
      const std::uint64_t next = position_ + length;
      if (const auto inner = nested.find({message, tag / 8}); inner != nested.end() && tag % 8 == 2) {
        has_graph_ = has_graph_ || inner->second == Message::graph;
        walk(inner->second, next, depth + 1);
      } else if (message == Message::external_data) {
        entry[tag / 8] = text(length);
      } else if (length > longest_name) {
        stream_.seekg(static_cast<std::streamoff>(next));
      } else {
        stream_.ignore(static_cast<std::streamsize>(length));  // which keeps the stream's buffer
      }
      position_ = next;
    }
    if (message == Message::external_data) external_data_[entry[1]] = entry[2];
    if (message == Message::tensor) end_tensor();
  }

  void end_tensor() {
    if (const auto location = external_data_.find("location"); location != external_data_.end()) {
      const auto number = [&](const char* key) { return std::strtoull(external_data_[key].c_str(), nullptr, 10); };
      std::uint64_t& size = least_sizes[location->second];
      size = std::max<std::uint64_t>(size, number("offset") + number("length"));
    }
    external_data_.clear();
  }

  std::istream& stream_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  bool has_graph_ = false;
  std::map<std::string, std::string> external_data_;  // of the tensor in hand
};

}  // namespace

std::map<std::string, std::uint64_t> external_weights_of(std::istream& onnx) {
  Walker walker(onnx);
  for (const auto& [name, size] : walker.least_sizes) {
    if (name.find_first_of(std::string_view("/\\\0", 3), name.starts_with("./") ? 2 : 0) != std::string::npos)
      throw Error("it wants its weights from " + in_quotes(name) + ", and they are read only from beside the model");
  }
  return std::move(walker.least_sizes);
}

}  // namespace velours::model
