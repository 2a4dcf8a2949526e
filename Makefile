.POSIX:

build:
	@sh scripts/build.sh

.PHONY: build
