# sim       runs the test bench on scopc's simulator, and counts the cycles
# stand-in  runs it through the host for XRT, on a stand-in for the card
# csim, synth, cosim, export    are the steps of Vitis HLS
# compare   shows the synthesis reports beside the estimates
# link      makes an xclbin of each design
# host      builds your program for the card
# card      runs the test bench on the card
#
# SOURCES names the other C files of your program, and ARGS has its arguments.
export SOURCES
TARGET ?= hw
XILINX_XRT ?= /usr
XRT_FLAGS := -I$(XILINX_XRT)/include -I$(XILINX_XRT)/include/xrt
XRT_LIBS := -L$(XILINX_XRT)/lib -lxrt_coreutil -pthread

# The cores of a card flush subnormal numbers, and functions such as exp round in their own way.
INEXACT := -DSCOPC_TOLERANT=1
BUILD = $(CC) -O2 -fopenmp -ffp-contract=off $(SOURCE_FLAGS) $(CFLAGS) $(filter %.c %.o,$^) $(SOURCES) -lm -o $@
KERNEL := $(NAME)_kernel.cpp $(NAME)_kernel.h scopc_hls.h
VITIS := vitis-run --mode hls --tcl run_hls.tcl

.PHONY: sim stand-in csim synth cosim export compare link host card clean
.DELETE_ON_ERROR:

sim: build/sim
	SCOPC_COUNT=1 $< $(ARGS)

stand-in: build/stand-in
	$< $(ARGS)

csim:
	STEPS=csim $(VITIS)

synth:
	STEPS=csynth $(VITIS)

cosim:
	STEPS='csynth cosim' $(VITIS)

export: $(TOPS:=.xo)

compare:
	scopc estimates .

link: $(TOPS:=.xclbin)

host: build/program

card: build/card link
	$< $(ARGS)

clean:
	rm -rf build

%.xo: $(KERNEL)
	TOPS=$* STEPS='csynth export' $(VITIS)

%.xclbin: %.xo %_link.cfg
	v++ --link --target $(TARGET) --platform $(PLATFORM) --config $*_link.cfg $< -o $@

build:
	mkdir -p $@

build/kernel.o: $(KERNEL) | build
	$(CXX) $(SIMULATOR_FLAGS) -Isimulator -c $< -o $@

build/simulated.o: $(KERNEL) | build
	$(CXX) $(SIMULATOR_FLAGS) -Isimulator $(foreach top,$(TOPS),-D$(top)=$(top)_simulated) -c $< -o $@

build/card.o: $(NAME)_card.c scopc_xrt.h | build
	$(CC) -O2 $(XRT_FLAGS) -c $< -o $@

build/calls.o: simulator/calls.c | build
	$(CC) -O2 $(XRT_FLAGS) -c $< -o $@

build/sim: $(BENCH) build/kernel.o
	$(BUILD)

build/stand-in: $(BENCH) build/card.o build/calls.o build/simulated.o
	$(BUILD)

build/card: $(BENCH) build/card.o
	$(BUILD) $(INEXACT) $(XRT_LIBS)

build/program: $(NAME)_host.c scopc_host.c build/card.o
	$(BUILD) $(XRT_LIBS)
