/* The parent's own team has run, and only the child reaches the region. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define N 400
static double a[N][N], c[N][N];

static void square(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[k][j];
#pragma endscop
}

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < N * N; i++)
    a[i / N][i % N] = i % 5;
  if (fork() == 0) {
    alarm(20);
    square(N);
    printf("%g\n", c[7][9]);
    return 0;
  }
  int status;
  wait(&status);
  return status != 0;
}
