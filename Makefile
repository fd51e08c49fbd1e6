# The front door to the CMake build. Each target installs the Debian packages that it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
WERROR ?= OFF

compile = cmake --build $(BUILD) --parallel $(JOBS) --target

.PHONY: fleetpulse demo test bench docs package sanitize lint format clean configure
.NOTPARALLEL:

fleetpulse: configure
	$(compile) fleetpulse manual

demo: fleetpulse
	$(BUILD)/fleetpulse demo

test: configure
	@scripts/install-packages test
	$(compile) all
	scripts/run-tests $(BUILD)

bench: configure
	@scripts/install-packages bench
	$(compile) bench
	/usr/bin/python3 bench/run.py $(BUILD) $(MEASURES)

docs: fleetpulse
	@scripts/install-packages docs
	/usr/bin/python3 scripts/reference.py $(BUILD)/fleetpulse docs/reference

package: fleetpulse
	@scripts/install-packages package
	packaging/build-deb $(BUILD) $(BUILD)

sanitize:
	scripts/sanitize

lint: fleetpulse
	@scripts/install-packages lint
	scripts/lint $(BUILD)

format:
	@scripts/install-packages lint
	scripts/lint --fix

clean:
	rm -rf $(BUILD)

# Once configured, Ninja runs CMake again by itself whenever that is needed.
configure:
	@scripts/install-packages build
	@test -f $(BUILD)/build.ninja && grep -qx 'FLEETPULSE_WERROR:BOOL=$(WERROR)' $(BUILD)/CMakeCache.txt \
	  || cmake -S . -B $(BUILD) -G Ninja -DFLEETPULSE_WERROR=$(WERROR)
