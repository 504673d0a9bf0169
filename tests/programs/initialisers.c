/* Initialiser lists, compound literals, constant tables and `sizeof`. */
#include "../check.h"

#define N 26
typedef struct {
  double x, y;
} pair;
struct nested {
  pair ends[2];
  struct {
    int count;
    unsigned flag : 3;
  };
};
static const struct {
  char tag;
  double weight;
} terms[] = {'a', 0.5, 'b', 2, {.weight = 3}};
static double a[N][N], b[N][N];
static pair moved[N];
static long sums[N];

static pair add(pair p, pair q) { return (pair){p.x + q.x, .y = p.y + q.y}; }

static double stencil(int i, int j) {
  static const int steps[][2] = {{-1}, {1, 0}, 0, -1, [3][1] = 1};
  static const double share = 0.25;
  double sum = 0;
  for (int k = 0; k < sizeof steps / sizeof steps[0]; k++)
    sum += share * a[i + steps[k][0]][j + steps[k][1]];
  return sum;
}

#define LARGER(p, q) __extension__({ __typeof__(p) first = (p), second = (q); first > second ? first : second; })

static void tables(int n) {
#pragma scop
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      float taps[] = {0.1, [2] = 3};
      b[j][i] = stencil(j, i) * taps[0] + taps[j % 3] + (const int[]){5, 3, 8}[i % 3];
    }
  for (int i = 0; i < n; i++)
    for (size_t t = 0; t < sizeof terms / sizeof *terms; t++)
      b[i][t] += LARGER(LARGER(terms[t].weight, a[i][t] / 40), 1);
#pragma endscop
}

static void lists(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int counts[9] = {1, [4 ... 5] = i, 7}, seen[2] = {3, 4};
    char name[8] = "a\x62\n" "\377";
    counts[i % 9]++;
    seen[i % 2]++;
    for (int k = 0; k < 8; k++)
      sums[i] = 3 * sums[i] + counts[k] + name[k] + seen[k % 2];
  }
  for (int i = 0; i < n; i++) {
    struct nested all = {1, 2, moved[i], .flag = 5, .ends[0].y = i};
    moved[i] = add(add(all.ends[0], all.ends[1]), (pair){all.count + all.flag});
    sums[i] += sizeof all + sizeof(pair[i + 1]) + _Alignof(struct nested) + sizeof "four";
  }
#pragma endscop
}

int main(void) {
  FILL(double, a, 1);
  for (int n = N; n > 0; n -= 11) {
    tables(n);
    lists(n);
    SHOW(b), SHOW(moved), SHOW(sums);
  }
}
