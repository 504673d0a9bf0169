# Designs that Prometheus and Sisyphus published for PolyBench at MEDIUM in float (UCLA-VAST/Prometheus, Apache-2.0,
# `evaluation/rtl`), with the cycles and DSPs in their Vitis 2023.2 reports. `pins` has their factors, for the kernels in
# `polybench/`: after each statement, its order of loops, the outermost in its pipeline, its tile and its unroll factors.
# The model's constants were set from gemm and atax.
- tool: Prometheus
  clock: 220
  tasks: fused
  designs:
    - kernel: gemm
      cycles: 22516
      dsp: 4814
      tasks: each
      pins:
        - S_2 i,j - i=40 i=40,j=16
        - S_6 i,j,k k i=40 i=40,j=16,k=3
    - kernel: atax
      cycles: 42346
      dsp: 2410
      bursts: [a=4, v=4]
      pins:
        - S_4 i - none i=400
        - S_6 i,j j none i=400,j=2
        - S_1 i - none i=16
        - S_9 j,i i none j=16,i=50
    - kernel: 2mm
      cycles: 35064
      dsp: 6462
      pins:
        - S_2 i,j - i=10 i=10,j=32
        - S_4 i,j,k k i=10 i=10,j=32,k=5
        - S_10 j,i - j=32 i=10,j=32
        - S_12 j,i,k k j=32 i=10,j=32,k=6
    - kernel: 3mm
      cycles: 34940
      dsp: 7575
      beyond_us: tiles of columns, streamed between tasks
      pins:
        - S_2 i,j - i=10 i=10,j=32
        - S_4 i,j,k k i=10 i=10,j=32,k=4
        - S_10 j,i - j=32 i=19,j=32
        - S_12 j,i,k k j=32 i=19,j=32,k=3
        - S_18 j,i - j=32 i=10,j=32
        - S_20 j,i,k k j=32 i=10,j=32,k=6
    - kernel: gesummv
      cycles: 5066
      dsp: 1280
      bursts: [av=1, out=1]
      tasks: each
      pins:
        - S_1 i - i=5 i=5
        - S_2 i - i=5 i=5
        - S_4 i,j j i=5 i=5,j=85
        - S_5 i,j j i=5 i=5,j=64
        - S_7 i - i=5 i=5
    - kernel: mvt
      cycles: 12091
      dsp: 2055
      bursts: [x=4]
      pins:
        - S_2 i,j j i=4 i=4,j=100
        - S_7 i,j j i=16 i=16,j=50
    - kernel: bicg
      cycles: 11324
      dsp: 1958
    - kernel: symm
      cycles: 33142
      dsp: 7075
- tool: Sisyphus
  clock: 250
  tasks: one
  designs:
    - kernel: gemm
      cycles: 38995
      dsp: 4673
      bursts: [b=4, c=4]
      pins:
        - S_2 i,j i none i=50,j=20
        - S_6 i,j,k k none i=50,j=20,k=5
    - kernel: atax
      cycles: 81769
      dsp: 4096
      bursts: [a=2, v=2, av=2, out=2]
      pins:
        - S_1 i i none i=205
        - S_4 i i none i=195
        - S_6 i,j i none i=2,j=410
        - S_9 i,j i none i=2,j=410
    - kernel: 2mm
      cycles: 52157
      dsp: 6607
      bursts: [a=2, b=2, ab=2, c=4, out=4]
      pins:
        - S_2 i,j i none i=60,j=10
        - S_4 k,i,j k none i=60,j=1,k=14
        - S_10 j,i j none i=3,j=22
        - S_12 k,i,j k none i=3,j=220,k=2
    - kernel: 3mm
      cycles: 71771
      dsp: 8931
      bursts: [a=8, c=4, b=2, d=2, ab=2, cd=2, out=2]
      pins:
        - S_2 j,i j none i=90,j=10
        - S_4 j,i,k k none i=90,j=10,k=8
        - S_10 i,j i none i=10,j=70
        - S_12 i,j,k k none i=10,j=70,k=5
        - S_18 j,i j none i=90,j=10
        - S_20 j,i,k k none i=90,j=10,k=5
    - kernel: gesummv
      cycles: 31920
      dsp: 4992
      bursts: [a=2, b=2, v=2, av=2, out=2]
      pins:
        - S_1 i i none i=125
        - S_2 i i none i=125
        - S_4 i,j i none i=2,j=250
        - S_5 i,j i none i=2,j=250
        - S_7 i i none i=125
    - kernel: mvt
      cycles: 23256
      dsp: 237
      beyond_us: pipelines without a dependence pragma, at II 29 and 36
      pins:
        - S_2 j,i j none i=50,j=16
        - S_7 j,i j none i=16,j=50
    - kernel: symm
      cycles: 49697
      dsp: 6637
