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

clean:
	rm -rf target build lua/cltorch/native.so lua/cltorch/native.dll

.PHONY: run test bench build lint clean
