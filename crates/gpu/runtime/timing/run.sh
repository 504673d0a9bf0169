#!/bin/sh
# Usage: run.sh [verify|time|all [KERNEL...]]
# Verifies and times the kernels in this folder. It needs a GPU, nvcc and nvcc's C compiler.
# NVCC and CC name those, ARCH the GPU's architecture (native), and RUNS the runs of each program (3).
set -eu
cd "$(dirname "$0")"
: "${NVCC:=nvcc}" "${CC:=cc}" "${ARCH:=native}" "${RUNS:=3}"
variants="off profitable all baseline"
export CUDA_MODULE_LOADING=EAGER SCOPC_REPORT="$PWD/report"

# Builds the program $1, verify or time, in the folder $2.
build() {
    case $1 in
    verify) set -- "$1" "$2" --fmad=false -DSCOPC_PROBED verify.o ;;
    time) set -- "$1" "$2" --fmad=true -DSCOPC_TIMED timer.o ;;
    esac
    rm -f "$2/$1"
    "$CC" -O2 -w -fopenmp -ffp-contract=off -c "$2/host.i" -o "$2/host.o"
    "$NVCC" -O3 -arch="$ARCH" "$3" "$4" -I. "$2/kernels.cu" "$2/host.o" "$5" helper*.o -lgomp -o "$2/$1"
}

# Runs the program $1, which leaves its report.
launch() {
    : >report
    "$1" >/dev/null 2>messages || cat messages >&2
}

verify() {
    for variant in $variants; do
        SCOPC_REASSOCIATED=$(cat "kernels/$1/inexact") launch "kernels/$1/$variant/verify"
        if grep -e ' wrong ' -e ' failed$' report >&2 || ! grep -q ' new$' report; then
            grep '^scopc: no usable' messages >&2 || :
            echo "$1, $variant: FAILED"
            status=1
        else
            echo "$1, $variant: verified, $(awk '$2 == "launches" { sum += $3 } END { print sum + 0 }' report) launches"
        fi
    done
}

# Prints the least milliseconds that the program $1 spends in kernels and in regions, or dashes.
fastest() {
    for _ in $(seq "$RUNS"); do
        launch "$1"
        cat report
    done | awk '
        $1 == "seconds" && $2 > 0 { for (at = 2; at <= 3; at++) if (!best[at] || $at < best[at]) best[at] = $at }
        END { print best[2] ? best[2] * 1e3 " " best[3] * 1e3 : "- -" }'
}

measure() {
    printf '%s' "$1"
    for variant in $variants; do
        times=$(fastest "kernels/$1/$variant/time")
        printf ' %s' "${times% *}"
        [ "$variant" != off ] || region=${times#* }
    done
    if [ -x library ] && grep -q '^product' report; then
        echo " $(sed -n 's/^product//p' report | ./library || echo -) $region"
    else
        echo " - $region"
    fi
}

mode=${1:-all}
[ $# -eq 0 ] || shift
case $mode in
build) build "$@" && exit ;;
verify | time) programs=$mode ;;
all) programs="verify time" ;;
*) sed -n '2,4s/^# //p' run.sh >&2 && exit 2 ;;
esac
[ $# -gt 0 ] || set -- kernels/*

"$CC" -O2 -c verify.c timer.c
"$CC" -c -x c /dev/null -o helper.o
for file in helpers/*.i; do
    [ ! -e "$file" ] || "$CC" -O2 -w -fopenmp -c "$file" -o "helper$(basename "$file" .i).o"
done
status=0
for program in $programs; do
    for kernel in "$@"; do
        for variant in $variants; do
            echo "$program kernels/${kernel##*/}/$variant"
        done
    done | xargs -L 1 -P "$(nproc)" sh run.sh build || status=1
done

if [ "$mode" != time ]; then
    for kernel in "$@"; do
        verify "${kernel##*/}"
    done
fi
if [ "$mode" != verify ]; then
    "$NVCC" -O2 -arch="$ARCH" library.cu -lcublas -o library 2>/dev/null || echo "cuBLAS is not installed" >&2
    echo "Milliseconds in kernels. The last column is the whole region, with its transfers and no textures."
    for kernel in "$@"; do
        measure "${kernel##*/}"
    done | tee times.txt | awk '
        BEGIN {
            format = "%-20s %11s %11s %11s %11s %11s %11s\n"
            printf format, "kernel", "off", "profitable", "all", "baseline", "cuBLAS", "region"
        }
        { printf format, $1, $2, $3, $4, $5, $6, $7; fflush() }
        $2 != "-" && $3 != "-" && $4 != "-" && $5 != "-" {
            count++
            for (at = 2; at <= 4; at++) sum[at] += log($5 / $at)
        }
        END {
            for (at = 2; at <= 4; at++) mean[at] = count ? sprintf("%.2f", exp(sum[at] / count)) : "-"
            print "Speed-up over the baseline, on " count + 0 " kernels"
            printf format, "geometric mean", mean[2], mean[3], mean[4], "1.00", "", ""
        }'
fi
exit "$status"
