/* Tables over intervals, whose middle terms are a product, and temporaries that every line would fill alike. */
#include "../check.h"

enum { MOST = 330 };

static int weights[MOST + 1], costs[MOST][MOST];
static unsigned ways[MOST][MOST];
static unsigned char parses[MOST][MOST];
static double lines[MOST][MOST], factors[MOST], scales[MOST];

static void by_length(int n) {
#pragma scop
  for (int length = 1; length < n; length++)
    for (int i = 0; i + length < n; i++) {
      int j = i + length, best = 1 << 30;
      for (int k = i; k < j; k++)
        if (costs[i][k] + costs[k + 1][j] + weights[i] * weights[k + 1] < best)
          best = costs[i][k] + costs[k + 1][j] + weights[i] * weights[k + 1];
      costs[i][j] = best - weights[j];
    }
#pragma endscop
}

static void flat_and_negative(int n, int *best) {
#pragma scop
  for (int i = n - 3; i >= 0; i--)
    for (int j = i + 2; j < n; j++) {
      int most = -2147483647 - 1;
      for (int k = i + 1; k < j; k++) {
        int own = (best[i * n + k] + best[k * n + j] - weights[i] * weights[j]) >> 1;
        most = own > most ? own : most;
      }
      best[i * n + j] = most;
    }
#pragma endscop
}

static void by_columns(int n) {
#pragma scop
  for (int j = 1; j < n; j++)
    for (int i = j - 1; i >= 0; i--)
      for (int k = i; k < j; k++)
        ways[i][j] -= ways[i][k] * ways[k + 1][j];
#pragma endscop
}

static void by_offsets(int n) {
#pragma scop
  for (int span = 2; span <= n; span++)
    for (int i = 0; i <= n - span; i++)
      for (int part = 1; part < span; part++)
        parses[i][i + span - 1] ^= parses[i][i + part - 1] & parses[i + part][i + span - 1];
#pragma endscop
}

/* Each entry also needs the one before it on its diagonal, which loops over rows and columns would reach later. */
static void along_diagonals(int n) {
#pragma scop
  for (int length = 1; length < n; length++)
    for (int i = 1; i + length < n; i++) {
      ways[i][i + length] = ways[i - 1][i + length - 1];
      for (int k = i; k < i + length; k++)
        ways[i][i + length] += ways[i][k] * ways[k + 1][i + length];
    }
#pragma endscop
}

static void one_matrix(int m, int n, double r) {
#pragma scop
  for (int s = 0; s < m; s++) {
    factors[0] = -r / (1 + 2 * r);
    for (int i = 1; i < n; i++) {
      factors[i] = -r / (1 + 2 * r + r * factors[i - 1]);
      lines[s][i] = (lines[s][i] + r * lines[s][i - 1]) / (1 + 2 * r + r * factors[i - 1]);
    }
    for (int i = n - 2; i >= 0; i--)
      lines[s][i] -= factors[i] * lines[s][i + 1];
  }
#pragma endscop
}

/* The factors change from step to step, and with the line that starts them. */
static void changing(int m, int n) {
#pragma scop
  for (int t = 0; t < 3; t++) {
    for (int s = 0; s < m; s++) {
      for (int i = 0; i <= s; i++)
        factors[i] = 1 / (2 + t + scales[i]);
      for (int i = 0; i <= s; i++)
        lines[s][i] *= factors[s - i];
    }
    for (int s = 0; s < m; s++) {
      factors[0] = lines[s][0];
      for (int i = 1; i < n; i++)
        factors[i] = 1 / (3 + factors[i - 1] * factors[i - 1]);
      for (int i = 0; i < n; i++)
        lines[s][i] += factors[i];
    }
    for (int i = 0; i < n; i++)
      scales[i] += 0.5;
  }
#pragma endscop
}

int main(void) {
  static const int sizes[] = {MOST, 0, 2, 65, 66, 67, 201};
  for (int i = 0; i <= MOST; i++)
    weights[i] = 1 + i * i % 23;
  FILL(double, lines, 0.1);
  for (int at = 0; at < 7; at++) {
    for (int i = 0; i < MOST * MOST; i++) {
      costs[i / MOST][i % MOST] = i % 11;
      ways[i / MOST][i % MOST] = (unsigned)i * 2654435761u >> 7;
      parses[i / MOST][i % MOST] = (unsigned char)((unsigned)i * 2654435761u >> 13);
    }
    by_length(sizes[at]);
    SHOW(costs);
    flat_and_negative(sizes[at], (int *)costs);
    by_columns(sizes[at]);
    SHOW(ways);
    by_offsets(sizes[at]);
    along_diagonals(sizes[at]);
    one_matrix(sizes[(at + 6) % 7], sizes[at], 0.3);
    SHOW(factors);
    changing(sizes[at], sizes[(at + 1) % 7]);
    SHOW(costs);
    SHOW(ways);
    SHOW(parses);
    SHOW(lines);
    SHOW(factors);
  }
  return 0;
}
