/* The arrays are shorter than some versions of the new loops, which never run. gcc must not warn of those. */
#include <stdio.h>

int small[5][5], rows[5], columns[5];
double wide[700][1400], tall[12][70], line[1400], sums[70];

void both_ways(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = i; j < n; j++) {
      rows[i] += small[i][j] * 3;
      columns[j] += small[i][j] * 5;
    }
#pragma endscop
}

void shifted(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = i; j < n; j++)
      wide[i][j + 1] = wide[i + 1][j] * 0.5 + line[j];
#pragma endscop
}

void projected(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++) {
    double dot = 0;
    for (int j = 0; j < n; j++)
      dot += tall[i][j] * line[j];
    for (int j = 0; j < n; j++)
      sums[j] += tall[i][j] * dot;
  }
#pragma endscop
}

int main(void) {
  for (int i = 0; i < 700; i++)
    for (int j = 0; j < 1400; j++)
      wide[i][j] = line[j] = tall[i % 12][j % 70] = small[i % 5][j % 5] = (i * 7 + j * 3) % 11;
  both_ways(5, 5);
  shifted(699, 1399);
  projected(12, 70);
  printf("%d %d %a %a\n", rows[1], columns[4], wide[300][900], sums[69]);
  return 0;
}
