#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/throughput/roofline.h"
#include "models/throughput/setup.h"

namespace fleetpulse::throughput {

/// `job` is a setup's, and outlives the result.
Shape shape_of(const Descriptors& job);

/// One input that describes how a job is configured.
struct Factor {
  std::string name;         ///< A built-in input's, or a key of `features`.
  bool logarithmic = true;  ///< For numbers: false if some are zero or negative.
  bool varies = true;       ///< For numbers: whether training saw more than one value.
  double centre = 0;        ///< For numbers: the mean in training, on the factor's scale.
};

/// What is usual for one model type, and stands in for what a job leaves out.
struct Profile {
  std::vector<double> centres;  ///< By numeric factor; NaN where no job stated it.
  std::string precision;
  double least_gb_per_param = 0;  ///< The least GPU memory that the type has run in; 0 if unknown.
};

/// The logs of bandwidth, of peak arithmetic per byte, and of memory.
using SpecVector = std::array<double, 3>;

/// A setup as the models see it.
struct Point {
  struct Number {
    double value = 0;       ///< On the factor's scale, or NaN.
    double from_fleet = 0;  ///< `value` minus the factor's centre; 0 if missing.
    double from_model = 0;  ///< `value` minus the model type's centre; 0 if missing.
  };

  Roofline roofline;
  bool has_params = false;
  bool has_specs = false;
  SpecVector specs{};  ///< Minus their centre; 0 where unknown.
  std::vector<Number> numbers;
  std::vector<Key> labels;
  Key layout = 0;  ///< The GPU count, its split and every label, taken together.
};

/// Which inputs one unit's jobs have, and what is usual for each.
struct Schema {
  static constexpr std::size_t kMaxFeatures = 12;

  std::vector<Factor> numbers;  ///< The built-in ones first.
  std::vector<Factor> labels;   ///< Precision first.
  SpecVector spec_centre{};
  std::map<Key, Profile> profiles;
  bool compares_sizes = false;  ///< Whether enough model types state `params` to place a new one.

  /// Keeps the commonest features that vary, and no label that is merely an id.
  static Schema learn(std::span<const Setup* const> setups);

  const Profile* profile_of(Key model) const;

  /// A size or precision that `setup` leaves out is taken from its model type's profile. For a type
  /// that training did not see it is taken from `like`, which then also serves as the type's
  /// centre.
  Point encode(const Setup& setup, const Setup& like) const;

  /// Makes `point` that of `setup`, given that it is of the same setup on other hardware.
  void encode_hardware(const Setup& setup, const Setup& like, Point& point) const;

  /// The setup's parameter count, or else its model type's.
  std::optional<double> params_of(const Setup& setup) const;
};

}  // namespace fleetpulse::throughput
