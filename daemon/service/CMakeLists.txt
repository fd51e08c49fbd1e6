fleetpulse_library(service
  PUBLIC fleetpulse::config fleetpulse::http fleetpulse::kafka fleetpulse::pipeline
         fleetpulse::predict fleetpulse::questions
  PRIVATE fleetpulse::metrics fleetpulse::page absl::strings Boost::headers fmt::fmt spdlog::spdlog Threads::Threads)
set_source_files_properties(process.cc
  PROPERTIES COMPILE_DEFINITIONS FLEETPULSE_VERSION="${PROJECT_VERSION}")
