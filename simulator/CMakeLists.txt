fleetpulse_library(simulator PUBLIC fleetpulse::events)
# Fused multiply-add rounds differently, so a seed would give other events on other processors.
target_compile_options(fleetpulse_simulator PRIVATE -ffp-contract=off)
