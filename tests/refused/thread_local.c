/* expect: a thread-local variable
   expect: thread_local.c:8:5 */
_Thread_local double a[9000];

void f(void) {
#pragma scop
  for (int i = 0; i < 9000; i++)
    a[i] = i;
#pragma endscop
}
