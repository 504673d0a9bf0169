/* expect: a `goto` that jumps back
   expect: a `case` that is not directly in its `switch`
   expect: a `goto` leads into this region */
void back(int n, double *a) {
#pragma scop
  for (int i = 0; i < n; i++) {
  again:
    if ((a[i] /= 2) > 1)
      goto again;
  }
#pragma endscop
}

void duff(int n, double *a) {
#pragma scop
  switch (n % 2) {
  case 0:
    do {
      a[n]++;
    case 1:
      a[n]--;
    } while (n-- > 0);
  }
#pragma endscop
}

int entered(int n, double *a) {
  if (n < 0)
    goto last;
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[i]++ < 0)
      return i;
last:
  a[0] = 1;
#pragma endscop
  return -1;
}
