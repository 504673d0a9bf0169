/* expect: absent.h
   expect: missing_header.c:3: */
#include "absent.h"
