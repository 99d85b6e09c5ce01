#include "models/archive/archive.hpp"

#include <caffe2/serialize/crc_alt.h>
#include <caffe2/serialize/inline_container.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

constexpr const char* how_to_script =
    "build the network in PyTorch, load the weights, then torch.jit.script(model).save(file)";
constexpr const char* damaged = "the file is damaged; copy or download it again";
constexpr std::uint64_t see_zip64 = 0xFFFF'FFFF;  // in place of a number that is too large for its field

class ZipFile {
 public:
  explicit ZipFile(const std::filesystem::path& file) : stream_(file, std::ios::binary) {
    if (!stream_) throw Error("it cannot be read: " + system_reason());
    size_ = std::filesystem::file_size(file);
  }

  /// Shorter than `count` at the end of the file.
  std::string read(std::uint64_t offset, std::uint64_t count) {
    std::string bytes(offset < size_ ? std::min(count, size_ - offset) : 0, '\0');
    stream_.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    return bytes;
  }

  /// The CRC-32 of each record, by its name inside the archive's one top folder.
  std::map<std::string, std::uint32_t> checksums() {
    constexpr std::uint64_t longest_tail = 66'000;  // the end records and a comment
    const std::string tail = read(size_ - std::min(size_, longest_tail), longest_tail);
    const auto end = tail.rfind("PK\5\6");
    if (end == std::string::npos) throw Error("the file is cut short; copy or download it again");
    const auto end64 = tail.rfind("PK\6\6", end);
    const bool is_zip64 = end64 != std::string::npos && number(tail, end + 16, 4) == see_zip64;
    const std::string directory = is_zip64 ? read(number(tail, end64 + 48, 8), number(tail, end64 + 40, 8))
                                           : read(number(tail, end + 16, 4), number(tail, end + 12, 4));

    constexpr std::size_t entry_header = 46;
    std::map<std::string, std::uint32_t> found;
    for (std::size_t at = 0; at + entry_header <= directory.size();) {
      const std::string path = directory.substr(at + entry_header, number(directory, at + 28, 2));
      if (!is_possible_size(number(directory, at + 20, 4), number(directory, at + 24, 4))) throw Error(damaged);
      if (!path.ends_with('/')) {
        found[path.substr(path.find('/') + 1)] = static_cast<std::uint32_t>(number(directory, at + 16, 4));
      }
      at += entry_header + path.size() + number(directory, at + 30, 2) + number(directory, at + 32, 2);
    }
    return found;
  }

 private:
  /// LibTorch allocates what a record claims before it reads any of it.
  [[nodiscard]] bool is_possible_size(std::uint64_t packed, std::uint64_t unpacked) const {
    constexpr std::uint64_t best_deflate_ratio = 1032;
    return unpacked == see_zip64 || unpacked <= best_deflate_ratio * std::min(packed, size_);
  }

  static std::uint64_t number(const std::string& bytes, std::size_t offset, std::size_t width) {
    if (offset + width > bytes.size()) throw Error("the file is cut short; copy or download it again");
    std::uint64_t value = 0;
    while (width-- > 0) value = value << 8U | static_cast<unsigned char>(bytes[offset + width]);
    return value;
  }

  std::ifstream stream_;
  std::uint64_t size_ = 0;
};

bool is_safetensors(std::string_view head) { return head.size() > 9 && head.substr(8, 2) == "{\""; }

/// What a file that is neither a zip archive nor ONNX is instead.
std::string identify(std::string_view head) {
  const auto with_remedy = [](std::string_view what) { return std::string(what) + "; " + how_to_script; };
  if (head.empty()) return "the file is empty";
  if (head.starts_with("version https://git-lfs")) return "it is a Git LFS pointer; run `git lfs pull`";
  if (head.starts_with("\x89HDF")) return "it is a Keras or HDF5 file; port the model to PyTorch and script it";
  if (is_safetensors(head)) return with_remedy("it is a safetensors file, weights only");
  if (head.starts_with('\x80')) return with_remedy("it is a state_dict or checkpoint, not TorchScript");
  return with_remedy("it is neither TorchScript nor ONNX");
}

Format format_of_archive(const std::map<std::string, std::uint32_t>& records) {
  if (records.contains("constants.pkl")) return Format::torchscript;
  if (records.contains(rcnn_settings_name)) return Format::rcnn_bundle;
  const auto is_compiled = [](const auto& record) { return record.first.starts_with("data/aotinductor/"); };
  if (std::ranges::any_of(records, is_compiled)) return Format::aoti_package;
  if (records.contains("archive_format"))
    throw Error(
        "it is a torch.export archive that is not compiled; pass it to torch._inductor.aoti_compile_and_package");
  const std::string what = records.contains("data.pkl") ? "a state_dict or checkpoint" : "a zip archive";
  throw Error("it is " + what + ", not TorchScript; " + how_to_script);
}

}  // namespace

Format sound_format_of(const std::filesystem::path& file) {
  ZipFile zip(file);
  const std::string head = zip.read(0, 32);
  // ONNX has no magic number, but starts with its version. A safetensors file may start with the same byte.
  if (head.starts_with('\x08') && !is_safetensors(head)) return Format::onnx;
  if (!head.starts_with("PK\3\4")) throw Error(identify(head));

  const auto checksums = zip.checksums();
  const Format format = format_of_archive(checksums);
  try {
    caffe2::serialize::PyTorchStreamReader reader(file.string());
    for (const auto& [name, expected] : checksums) {
      if (expected == 0) continue;  // saved with checksums turned off
      const auto [bytes, size] = reader.getRecord(name);
      if (crc32_fast(bytes.get(), size) != expected) {
        throw Error("the file is damaged in " + in_quotes(name) + "; copy or download it again");
      }
    }
  } catch (const c10::Error& error) {
    if (std::string_view(error.what()).find("PytorchStreamReader failed") == std::string_view::npos) throw;
    throw Error(damaged);
  }
  return format;
}

Archive::Archive(const std::filesystem::path& file)
    : reader_(std::make_shared<caffe2::serialize::PyTorchStreamReader>(file.string())) {}

std::vector<std::string> Archive::names() const { return reader_->getAllRecords(); }

std::string Archive::read(const std::string& name) const {
  std::string bytes(reader_->hasRecord(name) ? reader_->getRecordSize(name) : 0, '\0');
  if (!bytes.empty()) reader_->getRecord(name, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace velours::model
