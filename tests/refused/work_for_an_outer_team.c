/* expect: this shares work among a team that starts outside the region
   expect: work_for_an_outer_team.c:5:1 */
void f(int n, double *a) {
#pragma scop
#pragma omp for
  for (int i = 0; i < n; i++)
    a[i] = 0;
#pragma endscop
}
