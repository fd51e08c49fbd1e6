#include "models/accelerators.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <vector>

namespace fleetpulse {
namespace {

// A family's bare name means its commonest member.
constexpr auto kAccelerators = std::to_array<Accelerator>({
    // NVIDIA, data centre. A K80 board is two devices; these figures are for one.
    {"k80", "k80", 12, 4.4, 240, 150},
    {"p40", "p40", 24, 11.8, 346, 250},
    {"p100", "p100", 16, 18.7, 732, 250},
    {"v100", "v100", 16, 125, 900, 300},
    {"v100-32gb", "v100 32gb", 32, 125, 900, 300},
    {"t4", "t4", 16, 65, 320, 70},
    {"a10", "a10", 24, 125, 600, 150},
    {"a10g", "a10g", 24, 70, 600, 300},
    {"a30", "a30", 24, 165, 933, 165},
    {"a40", "a40", 48, 150, 696, 300},
    {"a100-40gb", "a100", 40, 312, 1555, 400},
    {"a100-80gb", "a100 80gb", 80, 312, 2039, 400},
    {"a100-80gb-pcie", "a100 80gb pcie", 80, 312, 1935, 300},
    {"a800", "a800", 80, 312, 2039, 400},
    {"l4", "l4", 24, 121, 300, 72},
    {"l20", "l20", 48, 119.5, 864, 275},
    {"l40", "l40", 48, 181, 864, 300},
    {"l40s", "l40s", 48, 362, 864, 350},
    {"h20", "h20", 96, 148, 4000, 400},
    {"h100", "h100", 80, 989, 3350, 700},
    {"h100-pcie", "h100 pcie", 80, 756, 2000, 350},
    {"h100-nvl", "h100 nvl", 94, 835, 3900, 400},
    {"h800", "h800", 80, 989, 3350, 700},
    {"h200", "h200", 141, 989, 4800, 700},
    {"h200-nvl", "h200 nvl", 141, 835, 4800, 600},
    {"gh200", "gh200", 96, 989, 4000, 700},
    {"b200", "b200", 180, 2250, 7700, 1000},
    {"gb200", "gb200", 186, 2500, 8000, 1200},
    {"b300", "b300", 270, 2250, 7700, 1100},
    {"gb300", "gb300", 279, 2500, 8000, 1400},
    {"rtx-pro-6000", "pro 6000", 96, 480, 1597, 600},  // The server edition.
    // NVIDIA, workstation and desktop, with 32-bit accumulation as training uses.
    {"rtx-2080-ti", "2080 ti", 11, 54, 616, 250},
    {"rtx-3090", "3090", 24, 71, 936, 350},
    {"rtx-4090", "4090", 24, 165, 1008, 450},
    {"rtx-5090", "5090", 32, 210, 1792, 575},
    {"rtx-a4000", "a4000", 16, 77, 448, 140},
    {"rtx-a5000", "a5000", 24, 111, 768, 230},
    {"rtx-a6000", "a6000", 48, 155, 768, 300},
    {"rtx-6000-ada", "6000 ada", 48, 364, 960, 300},
    {"rtx-pro-5000", "pro 5000", 48, 260, 1344, 300},
    {"rtx-pro-5000-72gb", "pro 5000 72gb", 72, 260, 1344, 300},
    {"rtx-pro-6000-workstation", "pro 6000 workstation", 96, 504, 1792, 600},
    {"rtx-pro-6000-max-q", "pro 6000 max q", 96, 440, 1792, 300},
    // AMD. MI250 figures are for the whole module.
    {"mi100", "mi100", 32, 185, 1229, 300},
    {"mi210", "mi210", 64, 181, 1638, 300},
    {"mi250", "mi250", 128, 362, 3277, 560},
    {"mi250x", "mi250x", 128, 383, 3277, 560},
    {"mi300a", "mi300a", 128, 981, 5300, 760},
    {"mi300x", "mi300x", 192, 1307, 5300, 750},
    {"mi325x", "mi325x", 256, 1307, 6000, 1000},
    {"mi350x", "mi350x", 288, 2300, 8000, 1000},
    {"mi355x", "mi355x", 288, 2500, 8000, 1400},
    // Intel, Google and AWS.
    {"gaudi2", "gaudi2", 96, 432, 2450, 600},
    {"gaudi3", "gaudi3", 128, 1678, 3700, 900},
    {"tpu-v4", "tpu v4", 32, 275, 1200, 0},
    {"tpu-v5e", "tpu v5e", 16, 197, 819, 0},
    {"tpu-v5p", "tpu v5p", 95, 459, 2765, 0},
    {"tpu-v6e", "tpu v6e", 32, 918, 1640, 0},
    {"tpu7x", "tpu7x", 192, 2307, 7380, 0},
    {"trainium", "trainium", 32, 190, 880, 0},
    {"trainium2", "trainium2", 96, 667, 2900, 0},
    {"trainium3", "trainium3", 144, 671, 4900, 0},
});

/// Brands, boards and sockets, which leave the type as it is unless an entry asks for them.
constexpr auto kIncidentalWords = std::to_array<std::string_view>(
    {"nvidia",   "tesla",     "geforce", "rtx",         "generation", "amd",
     "instinct", "intel",     "habana",  "google",      "gpu",        "pcie",
     "oam",      "mega",      "nvl72",   "nvlink",      "slice",      "podslice",
     "aws",      "blackwell", "server",  "workstation", "edition"});

using Words = std::vector<std::string>;

/// Spells alike what sites spell differently: `rtx4090` as `4090`; `80` and `80g` as `80gb`.
std::string usual_spelling(const std::string& word) {
  if (word.size() > 3 && word.starts_with("rtx")) {
    return word.substr(3);
  }
  const std::size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
  const std::string_view rest = std::string_view{word}.substr(digits);
  const bool is_size = (digits == 2 || digits == 3) && (rest.empty() || rest == "g");
  return is_size ? word.substr(0, digits) + "gb" : word;
}

Words words_of(std::string_view name) {
  Words words;
  std::string word;
  for (const char letter : std::string{name} + ' ') {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0) {
      word += static_cast<char>(std::tolower(byte));
    } else if (!word.empty()) {
      word = usual_spelling(word);
      if (word.size() > 3 && word.starts_with("pro")) {  // As in `rtxpro6000`.
        words.emplace_back("pro");
        word.erase(0, 3);
      }
      words.push_back(word);
      word.clear();
    }
  }
  return words;
}

bool is_incidental(std::string_view word) {
  return std::ranges::count(kIncidentalWords, word) > 0 || word.starts_with("sxm") ||
         word.starts_with("hbm") || word.ends_with("gb");
}

bool means(const Words& name, const Words& required) {
  const auto among = [](const Words& words, const std::string& word) {
    return std::ranges::find(words, word) != words.end();
  };
  return std::ranges::all_of(required, [&](const auto& word) { return among(name, word); }) &&
         std::ranges::all_of(
             name, [&](const auto& word) { return among(required, word) || is_incidental(word); });
}

const Accelerator* match_accelerator(std::string_view name) {
  static const auto required = [] {
    std::array<Words, kAccelerators.size()> words;
    std::ranges::transform(kAccelerators, words.begin(), words_of, &Accelerator::words);
    return words;
  }();
  const Words words = words_of(name);
  const Accelerator* most_specific = nullptr;
  std::size_t most_words = 0;
  for (std::size_t index = 0; index < required.size(); ++index) {
    if (required[index].size() > most_words && means(words, required[index])) {
      most_specific = &kAccelerators[index];
      most_words = required[index].size();
    }
  }
  return most_specific;
}

}  // namespace

std::span<const Accelerator> builtin_accelerators() {
  return kAccelerators;
}

const Accelerator* find_accelerator(std::string_view name) {
  // A fleet has few names and asks for them all the time, so each thread remembers their matches.
  constexpr std::size_t kMaxRemembered = 512;
  thread_local absl::flat_hash_map<std::string, const Accelerator*> matches;
  if (const auto known = matches.find(absl::string_view{name.data(), name.size()});
      known != matches.end()) {
    return known->second;
  }
  if (matches.size() >= kMaxRemembered) {
    matches.clear();
  }
  return matches[std::string{name}] = match_accelerator(name);
}

}  // namespace fleetpulse
