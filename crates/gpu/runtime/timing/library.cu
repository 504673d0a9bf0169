/* Times cuBLAS on matrix products. Each line of the input has the rows, columns and terms of one, and the bytes of
   an element. The output is the sum of their least milliseconds. */
#include <cublas_v2.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "scopc_cuda.h"

template <class T> struct Matrix {
  T *data = nullptr;
  ~Matrix() { cudaFree(data); }
  explicit Matrix(long count) {
    SCOPC_CHECK(cudaMalloc((void **)&data, count * sizeof(T)));
    std::vector<T> values(count);
    for (T &value : values)
      value = (T)rand() / (T)RAND_MAX;
    SCOPC_CHECK(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  }
};

template <class T, class Gemm, class Gemv> static double least(cublasHandle_t blas, int m, int n, int k, Gemm gemm, Gemv gemv) {
  if (m == 1)
    std::swap(m, n);
  const Matrix<T> a((long)m * k), b((long)k * n), c((long)m * n);
  const T one = 1;
  double best = INFINITY;
  for (int run = 0; run < 6; run++) {
    const auto start = std::chrono::steady_clock::now();
    if (n == 1 ? gemv(blas, CUBLAS_OP_N, m, k, &one, a.data, m, b.data, 1, &one, c.data, 1)
               : gemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a.data, m, b.data, k, &one, c.data, m))
      scopc_fail("cuBLAS", "it refused a product");
    SCOPC_CHECK(cudaDeviceSynchronize());
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

int main() {
  cublasHandle_t blas = nullptr;
  if (cublasCreate(&blas))
    scopc_fail("cublasCreate", "there is no usable GPU");
  double total = 0;
  for (int m = 0, n = 0, k = 0, size = 0; scanf("%d %d %d %d", &m, &n, &k, &size) == 4;)
    total += size == 4 ? least<float>(blas, m, n, k, cublasSgemm, cublasSgemv) : least<double>(blas, m, n, k, cublasDgemm, cublasDgemv);
  printf("%g\n", total);
  return cublasDestroy(blas);
}
