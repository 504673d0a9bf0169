#include "../check.h"

typedef struct {
  double x, v[3];
} Particle;
struct grid {
  int n, cells[8][8];
  union {
    int whole;
    unsigned char bytes[4];
  };
  unsigned low : 3, high : 29;
};

static Particle p[50], q[50];
static struct grid g;

static double kernel(int n, struct grid *h) {
#pragma scop
  Particle sum = p[0];
  for (int i = 0; i < n; i++) {
    q[i] = p[n - 1 - i];
    for (int d = 0; d < 3; d++)
      q[i].v[d] += q[i].x * d;
    sum.x += (i % 2 ? p[i] : q[i]).v[1];
  }
  for (int i = 0; i < h->n; i++)
    for (int j = 0; j < 8; j++) {
      g.bytes[j % 4] += i;
      h->cells[i][j] = g.whole + g.low++ - 4;
    }
#pragma endscop
  return sum.x;
}

int main(void) {
  static struct grid other = {.n = 8};
  FILL(double, p, 0.1);
  g.n = 5;
  printf("%a\n", kernel(50, &other));
  printf("%a\n", kernel(9, &g));
  SHOW(q), SHOW(g), SHOW(other);
}
