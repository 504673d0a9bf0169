/* expect: error */
void kernel(int n) {
#pragma scop
  n = ------------------------------------------------------------------------------------------ int;
#pragma endscop
}
