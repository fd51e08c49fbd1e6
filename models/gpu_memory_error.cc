#include "models/gpu_memory_error.h"

#include <algorithm>
#include <array>
#include <string>

#include "models/hardware.h"

namespace fleetpulse {

bool is_gpu_memory_error(std::string_view reason) {
  constexpr std::array kPhrases{"cuda out of memory",         "hip out of memory",
                                "xpu out of memory",          "gpu out of memory",
                                "cuda error: out of memory",  "cuda_error_out_of_memory",
                                "cublas_status_alloc_failed", "resource_exhausted: out of memory",
                                "torch.outofmemoryerror",     "cuda.outofmemoryerror"};
  const std::string text = fold_case(reason);
  // The Python client gives only the class of PyTorch's exception.
  return text == "outofmemoryerror" || std::ranges::any_of(kPhrases, [&](const char* phrase) {
           return text.find(phrase) != std::string::npos;
         });
}

}  // namespace fleetpulse
