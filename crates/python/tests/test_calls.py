import re

import numpy as np
import pytest

import scopc

SCALE = "for (int i = 0; i < h; i++) for (int j = 0; j < w; j++) out[i * w + j] = in[i * w + j] * by;"


def test_the_manual_runs(root, monkeypatch):
    monkeypatch.chdir(root)
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("".join(blocks), names)
    assert np.allclose(names["c"], names["a"] @ names["b"]) and names["c"].any()


def test_a_skewed_stencil_has_numpys_bits(stencil):
    stencil.regions[0].apply("skew: j => i + j", "tile: i by 8, i + j by 8")
    ours = np.random.default_rng(0).random((50, 50))
    theirs = ours.copy()
    stencil.build()(a=ours, n=50)
    for i in range(1, 50):
        theirs[i, :-1] += theirs[i - 1, 1:] * 0.5
    assert (ours == theirs).all()


def test_a_result_comes_back(kernel):
    body = "for (int i = 0; i < n; i++) sum += a[i];"
    total = kernel("static long total(long sum, int n, const short *a)", body, "return sum;").build()
    assert total(2**40, 3, np.array([1, 2, 3], np.short)) == 2**40 + 6


def test_a_static_kernel_beside_a_main_is_called(root):
    trisolv = scopc.load(root / "polybench/trisolv.c", flags=["-DMINI_DATASET"]).build()
    low, x, b = np.tril(np.ones((40, 40))), np.zeros(40), np.arange(40.0)
    trisolv(40, low, b, x)
    assert (low @ x == b).all()


def test_shapes_types_and_strides_are_checked(stencil):
    sweep = stencil.build()
    square = np.ones((6, 6))
    frozen = np.ones((6, 6))
    frozen.flags.writeable = False
    for arguments, fault, words in [
        ((6, square.astype(np.float32)), TypeError, "array of float64"),
        ((6, square.tolist()), TypeError, "not list"),
        ((6.0, square), TypeError, "`n` is `int`"),
        ((6,), TypeError, "takes n, a"),
        ((2**31, square), ValueError, "cannot hold"),
        ((7, square), ValueError, r"declares it as \[7\]\[7\]"),
        ((5, square), ValueError, r"declares it as \[5\]\[5\]"),
        ((6, square.ravel()), ValueError, "2 axes"),
        ((6, square.T), ValueError, "strides"),
        ((3, square[::2, ::2]), ValueError, "strides"),
        ((6, frozen), ValueError, "read-only"),
    ]:
        with pytest.raises(fault, match=words):
            sweep(*arguments)
    assert (square == 1).all()


def test_a_pointer_has_to_hold_what_the_region_reaches(kernel):
    scale = kernel("void scale(int h, int w, float by, const float *in, float *restrict out)", SCALE).build()
    source, out = np.ones((3, 4), np.float32), np.zeros((3, 4), np.float32)
    with pytest.raises(ValueError, match=r"C uses \w+\[14\]"):
        scale(3, 5, 2, source, out)
    with pytest.raises(ValueError, match="overlap"):
        scale(3, 4, 2, out, out)
    scale(3, 4, 2, source, out)
    assert (out == 2).all()


def test_what_cannot_be_called_is_an_error(kernel):
    with pytest.raises(scopc.Error, match=r"double \*\*"):
        kernel("void f(double **a)", "a[0][0] = 1;").build()
    with pytest.raises(scopc.Error, match="that have a region: f"):
        kernel("void f(double *a)", "a[0] = 1;").build("g")
    with pytest.raises(scopc.Error, match="elsewhere"):
        kernel("void elsewhere(void);\nvoid f(double *a)", "a[0] = 1;", "elsewhere();").build()
