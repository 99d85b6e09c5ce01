#include "io/photo/decode.hpp"

#include <doctest/doctest.h>

#include <array>
#include <future>
#include <string>
#include <vector>

#include "io/photo/encode.hpp"
#include "photo/images.hpp"
#include "velours/error.hpp"

namespace velours::photo {
namespace {

using namespace std::string_literals;
using test::same_pixels;

std::string good_jpeg() { return encode_jpeg(test::noise({160, 96}), 80); }

std::string reason(std::string_view bytes) {
  try {
    static_cast<void>(decode(bytes));
    return "decoded";
  } catch (const PhotoError& error) {
    return error.what();
  }
}

std::string with_exif(std::string jpeg, const std::string& exif) {
  return jpeg.insert(2, "\xFF\xE1\0"s + static_cast<char>(exif.size() + 8) + "Exif\0\0"s + exif);
}

std::string big_endian_exif(int orientation) {
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + static_cast<char>(orientation) + "\0\0\0\0\0\0"s;
}

TEST_CASE("a file that is no photo is called what it is") {
  CHECK(reason("") == "the file is empty");
  CHECK(reason("\0\0\0\x18"s + "ftypheic") == "it is a HEIC file, which Velours cannot read; convert it to JPEG");
  CHECK(reason("GIF89a").starts_with("it is a GIF file"));
  CHECK(reason("version https://git-lfs.github.com/spec/v1\n").starts_with("it is a Git LFS pointer"));
  CHECK(reason(std::string(4096, '\0')).starts_with("the file holds only zeros"));
  CHECK(reason("<html>") == "it is not a JPEG, PNG, TIFF, WebP, BMP, PGM or PPM photo");
}

TEST_CASE("a JPEG cut anywhere before its end marker fails") {
  const std::string jpeg = encode_jpeg(test::noise({24, 24}), 80);
  for (std::size_t length = 2; length < jpeg.size() - 2; ++length) {
    CAPTURE(length);
    CHECK(reason(jpeg.substr(0, length)) == "the JPEG is cut short");
  }
}

TEST_CASE("a JPEG damaged in the middle fails") {
  std::string jpeg = good_jpeg();
  const std::size_t middle = jpeg.size() / 2;
  SUBCASE("bytes lost") { jpeg.erase(middle, 1000); }
  SUBCASE("bytes repeated, of which libjpeg says only that some are extraneous") {
    jpeg.insert(middle, jpeg.substr(middle, 1000));
  }
  SUBCASE("bytes zeroed") { jpeg.replace(middle, 128, 128, '\0'); }
  SUBCASE("an early end marker") { jpeg.replace(middle, 2, "\xFF\xD9"); }
  CHECK(reason(jpeg) == "the JPEG is damaged");
}

TEST_CASE("harmless oddities do not change a JPEG's pixels") {
  std::string jpeg = good_jpeg();
  const std::size_t end_marker = jpeg.size() - 2;
  SUBCASE("bytes after the end") { jpeg += good_jpeg().substr(0, 900) + std::string(500, '\0') + "trailer"; }
  SUBCASE("bytes between headers") {
    jpeg.insert(jpeg.find("\xFF\xDB"), "any amount of text may stand here, unharmed");
  }
  SUBCASE("stray bytes before the end") { jpeg.insert(end_marker, "a few stray bytes"); }
  SUBCASE("padding before the end") { jpeg.insert(end_marker, 4000, '\0'); }
  SUBCASE("an unknown JFIF version") { jpeg[jpeg.find("JFIF") + 5] = 2; }
  SUBCASE("scan parameters left at zero") { jpeg[jpeg.find("\xFF\xDA") + 12] = 0; }
  SUBCASE("EXIF that cannot be read") { jpeg = with_exif(jpeg, big_endian_exif(6).substr(0, 14)); }
  CHECK(same_pixels(decode(jpeg), decode(good_jpeg())));
}

TEST_CASE("too many pixels are refused from the header") {
  std::string jpeg = good_jpeg();
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xFF\xFF\xFF\xFF");
  CHECK(reason(jpeg).starts_with("the JPEG claims 65535 x 65535 pixels, and the limit is 250 megapixels"));

  const std::string png =
      "\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\x4E\x20\0\0\x4E\x20\x08\x02\0\0\0\x6C\x12\xD1\x6E\0\0\0\0IDAT"s;
  CHECK(reason(png).starts_with("the PNG claims 20000 x 20000 pixels"));
}

TEST_CASE("EXIF orientations are undone, and others mean upright") {
  constexpr int width = 160;
  constexpr int height = 96;
  const Image stored = decode(good_jpeg());
  for (int orientation = 0; orientation <= 9; ++orientation) {
    CAPTURE(orientation);
    const bool turned = orientation >= 5 && orientation <= 8;
    const Image expected = test::painted(turned ? Size{height, width} : stored.size(), [&](int x, int y, int channel) {
      const std::array<std::array<int, 2>, 10> source{{{x, y},
                                                       {x, y},
                                                       {width - 1 - x, y},
                                                       {width - 1 - x, height - 1 - y},
                                                       {x, height - 1 - y},
                                                       {y, x},
                                                       {y, height - 1 - x},
                                                       {width - 1 - y, height - 1 - x},
                                                       {width - 1 - y, x},
                                                       {x, y}}};
      const auto [column, row] = source[orientation];
      return stored.row(row)[column * Image::channels + channel];
    });
    CHECK(same_pixels(decode(with_exif(good_jpeg(), big_endian_exif(orientation))), expected));
  }
}

TEST_CASE("threads that decode and fail at once do not disturb each other") {
  const std::string jpeg = with_exif(good_jpeg(), big_endian_exif(6));
  const Image expected = decode(jpeg);
  std::vector<std::future<int>> threads(4);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      int right = 0;
      for (int round = 0; round < 50; ++round) {
        if (same_pixels(decode(jpeg), expected) && reason(jpeg.substr(0, 3000)) == "the JPEG is cut short") ++right;
      }
      return right;
    });
  }
  for (auto& thread : threads) CHECK(thread.get() == 50);
}

}  // namespace
}  // namespace velours::photo
