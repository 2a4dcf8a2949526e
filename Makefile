.POSIX:

# Trains a character LSTM for a minute, on fortune cookies or on TEXT=file.
run:
	@sh scripts/run.sh

test:
	@sh scripts/setup.sh test
	@sh scripts/test.sh

bench:
	@sh scripts/setup.sh bench
	bin/clth bench/run.lua

# Builds the module, and installs nothing on the system.
build:
	@sh scripts/build.sh

lint:
	@sh scripts/lint.sh

# Runs every kernel under Oclgrind.
check-kernels:
	@sh scripts/setup.sh simulator
	bin/clth tests/run.lua tests/simulator/oclgrind.lua

# Builds the GPU family's kernels with AMD's, NVIDIA's and Intel's compilers. docs/gpu.md has the FLAGS.
check-gpu:
	@sh scripts/setup.sh
	@sh scripts/gpu-compilers.sh clang intel amd nvidia
	bin/clth tests/gpu/check.lua $(FLAGS)

# Runs the self-test on Mesa's Rusticl, which compiles as it does for a GPU.
check-mesa:
	@sh scripts/setup.sh
	@sh scripts/gpu-compilers.sh mesa
	bin/clth tests/run.lua tests/gpu/mesa.lua

# Runs the GPU family's tile loop in each way that it can fetch, and compares exactly.
check-tiles:
	@sh scripts/setup.sh
	CLTORCH_KERNELS=gpu bin/clth tests/run.lua tests/gpu/layouts.lua

# Runs the self-test and the layers on a fake of each vendor's GPU driver.
check-drivers:
	@sh scripts/setup.sh test
	bin/clth tests/run.lua tests/drivers/vendors.lua

# Runs jobs of several ranks with the system's mpirun.
check-mpi:
	@sh scripts/setup.sh mpi
	bin/clth tests/run.lua tests/mpi/ranks.lua

# Runs the tests that depend on the kind of LuaJIT with the system's, which lacks Lua 5.2's extensions.
check-stock-luajit:
	@sh scripts/setup.sh test
	CLTORCH_LUAJIT=luajit bin/clth tests/run.lua tests/launcher/*_test.lua tests/packages/*_test.lua \
	  tests/torch/*_test.lua tests/t7/objects_test.lua tests/nn/module_test.lua

# Links for macOS and compiles for Windows. docs/install.md lists what it needs.
check-platforms:
	@sh scripts/check-platforms.sh

# Writes a source rock and a binary rock into build/dist.
dist:
	@sh scripts/dist.sh

# Writes build/dist/cltorch-gpu-kit.tar.gz, which reports on a machine that has only a GPU's driver.
gpu-kit:
	@sh scripts/setup.sh
	@sh scripts/kit.sh

# Makes the kit, and runs it in an empty environment.
check-kit:
	@sh scripts/setup.sh
	bin/clth tests/run.lua tests/kit/kit.lua

clean:
	rm -rf target build lua/cltorch/native.so lua/cltorch/native.dll

.PHONY: run test bench build lint check-tiles check-kernels check-gpu check-mesa check-drivers check-mpi check-stock-luajit check-platforms dist gpu-kit check-kit clean
