#pragma once

#include <stdexcept>

namespace fleetpulse::state {

/// The store cannot be opened, read or written. The message says why, for an operator.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Another process has the store open for writing.
class StoreInUse : public StoreError {
 public:
  using StoreError::StoreError;
};

/// The disk is full. No data is lost: the same call succeeds some seconds after space is freed.
class DiskFull : public StoreError {
 public:
  using StoreError::StoreError;
};

/// The open store's files were deleted, moved or replaced, so what is written to them is lost.
/// Nothing in memory is harmed: the same call succeeds once they are back.
class StoreGone : public StoreError {
 public:
  using StoreError::StoreError;
};

}  // namespace fleetpulse::state
