from pathlib import Path

import pytest

import scopc

ROOT = Path(__file__).parents[3]

STENCIL = """
void sweep(int n, double a[n][n]) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n - 1; j++)
      a[i][j] = a[i - 1][j + 1] * 0.5 + a[i][j];
#pragma endscop
}
"""


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def stencil():
    return scopc.loads(STENCIL)


@pytest.fixture
def kernel():
    def make(header, body, after="", **options):
        return scopc.loads(f"{header} {{\n#pragma scop\n{body}\n#pragma endscop\n{after}}}\n", **options)

    return make
