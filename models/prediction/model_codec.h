#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/learning/pooled_regression.h"
#include "models/prediction/training_summary.h"

// The file format that saved models share. Only their codecs include this, since it is slow to
// compile.

/// A flat list of key, mean and variance, in order of key.
template <>
struct nlohmann::adl_serializer<fleetpulse::learning::Coefficients> {
  using Key = fleetpulse::learning::Key;

  static void to_json(json& triples, const fleetpulse::learning::Coefficients& coefficients) {
    std::vector<std::pair<Key, fleetpulse::learning::Coefficient>> sorted(coefficients.begin(),
                                                                          coefficients.end());
    std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first; });
    triples = json::array();
    for (const auto& [key, coefficient] : sorted) {
      triples.push_back(key);
      triples.push_back(coefficient.mean);
      triples.push_back(coefficient.variance);
    }
  }

  static void from_json(const json& triples, fleetpulse::learning::Coefficients& coefficients) {
    coefficients.reserve(triples.size() / 3);
    for (std::size_t index = 0; index < triples.size(); index += 3) {
      coefficients[triples.at(index).get<Key>()] = {triples.at(index + 1).get<float>(),
                                                    triples.at(index + 2).get<float>()};
    }
  }
};

namespace fleetpulse::prediction {

inline constexpr std::size_t kChecksumDigits = 20;

inline std::string checksum_of(std::string_view body) {
  const std::string digits = std::to_string(learning::key_of(body));
  return std::string(kChecksumDigits - digits.size(), '0') + digits;
}

/// `header`, a checksum, and then the object `model` with `summary`'s fields added, as CBOR.
inline std::string encode_model(std::string_view header, const TrainingSummary& summary,
                                nlohmann::json model) {
  model["hardware"] = summary.hardware;
  model["rows"] = summary.rows;
  model["newest_sample_ms"] = summary.newest_sample.time_since_epoch().count();
  model["catalog"] = summary.catalog;
  std::string body;
  nlohmann::json::to_cbor(model, body);
  return std::string{header} + checksum_of(body) + body;
}

/// Reverses `encode_model`. Throws std::runtime_error if the bytes have another header or are
/// damaged.
inline nlohmann::json decode_model(std::string_view header, std::string_view bytes,
                                   TrainingSummary& summary) {
  if (!bytes.starts_with(header)) {
    throw std::runtime_error("it is not such a model of this version of fleetpulse");
  }
  bytes.remove_prefix(header.size());
  const std::string_view body = bytes.substr(std::min(bytes.size(), kChecksumDigits));
  if (!bytes.starts_with(checksum_of(body))) {
    throw std::runtime_error("it is damaged: the checksum does not match");
  }
  nlohmann::json model = nlohmann::json::from_cbor(body);
  model.at("hardware").get_to(summary.hardware);
  model.at("rows").get_to(summary.rows);
  summary.newest_sample = Time{Duration{model.at("newest_sample_ms").get<Duration::rep>()}};
  model.at("catalog").get_to(summary.catalog);
  return model;
}

}  // namespace fleetpulse::prediction
