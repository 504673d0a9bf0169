# Everything uses the release profile, because each profile builds its own copy of isl.
export CONFIG_SITE := $(CURDIR)/.cargo/isl.site

TARGET := $(or $(CARGO_TARGET_DIR),target)
SCOPC := $(TARGET)/release/scopc
# The flags under which the benchmark compares every compiler.
BENCH_FLAGS := -DPOLYBENCH_USE_SCALAR_LB -DPOLYBENCH_USE_RESTRICT
KERNEL := polybench/2mm.c

# Cargo's folder is the default because its `bin` is on the PATH already.
PREFIX ?= $(or $(CARGO_HOME),$(HOME)/.cargo)
ROOT := $(DESTDIR)$(PREFIX)
MANUAL := share/man/man1/scopc.1
BASH := share/bash-completion/completions/scopc
ZSH := share/zsh/site-functions/_scopc
FISH := share/fish/vendor_completions.d/scopc.fish

.PHONY: build wheel install uninstall demo test test-full test-install bench bench-sizes scale fuzz tools

build: tools
	cargo build --release --locked

wheel: tools
	pip wheel --no-deps --wheel-dir "$(TARGET)/wheel" crates/python

install: build
	install -D "$(SCOPC)" "$(ROOT)/bin/scopc"
	cd "$(ROOT)" && mkdir -p $(dir $(MANUAL) $(BASH) $(ZSH) $(FISH))
	"$(SCOPC)" man > "$(ROOT)/$(MANUAL)"
	"$(SCOPC)" completions bash > "$(ROOT)/$(BASH)"
	"$(SCOPC)" completions zsh > "$(ROOT)/$(ZSH)"
	"$(SCOPC)" completions fish > "$(ROOT)/$(FISH)"

uninstall:
	cd "$(ROOT)" && rm -f bin/scopc $(MANUAL) $(BASH) $(ZSH) $(FISH)

demo: build
	mkdir -p "$(TARGET)/demo"
	"$(SCOPC)" compile --strict $(KERNEL) -o "$(TARGET)/demo/fast.c"
	"$(SCOPC)" verify --strict $(KERNEL)
	"$(SCOPC)" bench --strict --no-peers $(KERNEL)
	$(CC) -O3 -march=native -fopenmp -I polybench "$(TARGET)/demo/fast.c" -o "$(TARGET)/demo/fast" -lm
	"$(TARGET)/demo/fast"

test: tools
	cargo test --release --locked

# POLYBENCH may name the folder of PolyBench/C 4.2.1, whose kernels then run too.
test-full: tools
	nvcc=$$(scripts/nvcc "$(TARGET)/nvcc") && PATH="$$nvcc:$$PATH" SCOPC_FULL=1 cargo test --release --locked

test-install: tools
	scripts/try-install "$(abspath $(TARGET))/install" make git package

bench: build
	"$(SCOPC)" bench --strict $(BENCH_FLAGS) polybench kernels --json "$(TARGET)/bench.json"

bench-sizes: build
	scripts/sizes "$(SCOPC)" "$(TARGET)/sizes" polybench/*.c kernels/*.c $(wildcard ../shared/cases/slower/*.c)

scale: build
	@scripts/need time:time
	scripts/scale "$(SCOPC)" "$(TARGET)/scale"

fuzz: build
	scripts/fuzz "$(SCOPC)" "$(abspath $(TARGET))/fuzz" $(or $(SECONDS),1200)

tools:
	@scripts/need autoconf:autoconf automake:automake libtoolize:libtool
