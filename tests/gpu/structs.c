/* Arrays of structs with padding, nested members, member arrays and a pointer that no kernel touches. */
struct vector {
  float x, y;
};

typedef struct {
  char kind;
  double mass;
  struct vector at, speed;
  short hits[3];
  const char *local;
} body;

body bodies[700], moved[700];

int main(void) {
  for (int i = 0; i < 700; i++)
    bodies[i] = (body){(char)(i % 3), i + 0.5, {(float)i, 1}, {2, (float)-i}, {1, 2, 3}, 0};
#pragma scop
  for (int i = 0; i < 700; i++) {
    struct vector next = bodies[i].at;
    next.x += bodies[i].speed.x / (float)bodies[i].mass;
    bodies[i].at = next;
    bodies[i].hits[bodies[i].kind]++;
  }
  for (int i = 0; i < 700; i++)
    moved[699 - i] = bodies[i];
#pragma endscop
  return 0;
}
