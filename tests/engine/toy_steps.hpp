// A host's own type and steps, which are all that the engine's tests have to work with.
#pragma once

#include <array>
#include <string>

#include "velours/photo.hpp"
#include "velours/registry.hpp"

namespace velours::test {

struct Number {
  static constexpr const char* type_name = "number";
  double value = 0;
};

inline const Input<Photo> photo_in{"photo", ""};
inline const Input<Number> number_in{"number", ""};
inline const Input<Number> terms_in{"terms", "", Arity::any_number};
inline const Input<Number> total_in{"total", "", Arity::one, Scope::lot};
inline const Output<Number> number_out{"number", ""};
inline const Output<Number> width_out{"width", ""};
inline const Output<Number> height_out{"height", ""};
inline const Param factor_param{"factor", Shape::number(0, 10), "", 1};

/// The first pixel's red. It throws on 13, runs out of memory on 14, and forgets its output on 15.
struct Red : PhotoStep {
  explicit Red(Check& /*check*/) {}
  void run(const Inputs& inputs, Outputs& outputs) override {
    const int red = *inputs[photo_in].pixels().row(0);
    if (red == 13) throw std::logic_error("unlucky");
    if (red == 14) throw std::bad_alloc();
    if (red != 15) outputs.set(number_out, {static_cast<double>(red)});
  }
};

struct Measure : PhotoStep {
  explicit Measure(Check& /*check*/) {}
  void run(const Inputs& inputs, Outputs& outputs) override {
    const auto [width, height] = inputs[photo_in].pixels().size();
    outputs.set(width_out, {static_cast<double>(width)});
    outputs.set(height_out, {static_cast<double>(height)});
  }
};

struct Sum : PhotoStep {
  double factor;
  explicit Sum(Check& check) : factor(check[factor_param].number()) {}
  void run(const Inputs& inputs, Outputs& outputs) override {
    double sum = 0;
    for (const Number* term : inputs.all(terms_in)) sum += term->value;
    outputs.set(number_out, {factor * sum});
  }
};

struct Total : Summary {
  double total = 0;
  explicit Total(Check& /*check*/) {}
  void add(const Inputs& inputs) override { total += inputs[number_in].value; }
  void finish(const Inputs& /*inputs*/, const Lot& /*lot*/, Outputs& outputs) override {
    outputs.set(number_out, {total});
  }
};

/// Writes "TOTAL of DONE, failed: NAME…".
struct Note : Summary {
  OutputFolder* folder = nullptr;
  explicit Note(Check& /*check*/) {}
  void begin(OutputFolder* given) override { folder = given; }
  void add(const Inputs& /*inputs*/) override {}
  void finish(const Inputs& inputs, const Lot& lot, Outputs& /*outputs*/) override {
    std::string text = std::to_string(static_cast<int>(inputs[total_in].value)) + " of " + std::to_string(lot.done);
    for (const auto& [name, reason] : lot.failed) text += ", failed: " + name;
    folder->write("note.txt", text);
  }
};

inline Registry toy_registry() {
  Registry registry;
  registry.add(DataType{Number::type_name, ""});
  registry.add(
      Step::of<Red>({.type = "red", .help = "", .inputs = {photo_in}, .outputs = {number_out}, .known_as = {"rouge"}}));
  registry.add(Step::of<Measure>({"measure", "", {photo_in}, {width_out, height_out}}));
  registry.add(Step::of<Sum>({"sum", "", {terms_in}, {number_out}, {factor_param}}));
  registry.add(Step::of<Total>({"total", "", {number_in}, {number_out}}));
  registry.add(Step::of<Note>({.type = "note", .help = "", .inputs = {total_in}, .only_writes_files = true}));
  return registry;
}

/// Two by one pixels of one grey.
inline Photo grey_photo(std::uint8_t grey) {
  return {{"grey " + std::to_string(grey)},
          [grey] { return Image::make({2, 1}, [&](std::uint8_t* bytes) { std::fill_n(bytes, 6, grey); }); }};
}

}  // namespace velours::test
