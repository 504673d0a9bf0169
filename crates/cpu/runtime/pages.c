
/* Asks Linux for huge pages under large arrays that a region is about to fill and that nothing has touched yet. The faults on
   small pages can take longer than the region does. */
#ifndef SCOPC_HAS_PAGES
#define SCOPC_HAS_PAGES
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
/* Each row has an address in an array, and the bytes that the region writes of it. */
extern void scopc_expect_writes(long, unsigned long (*)[2]);

#if defined __linux__ && !defined __ANDROID__ && (!defined SCOPC_HUGE_PAGES || SCOPC_HUGE_PAGES)
extern int scopc_residents(unsigned long, unsigned long, unsigned char *) __asm__("mincore");
extern int scopc_advise(unsigned long, unsigned long, int) __asm__("madvise");
extern int scopc_page_size(void) __asm__("getpagesize"), *scopc_errno(void) __asm__("__errno_location");
extern void *scopc_open(const char *, const char *) __asm__("fopen");
extern int scopc_scan(void *, const char *, ...) __asm__("fscanf"), scopc_close(void *) __asm__("fclose");

/* The bytes from one page up to another that have no memory yet. */
static unsigned long scopc_absent(unsigned long scopc_from, unsigned long scopc_to, unsigned long scopc_page) {
  unsigned char scopc_states[256];
  unsigned long scopc_bytes = 0, scopc_pages, scopc_at;
  for (; scopc_from < scopc_to; scopc_from += scopc_pages * scopc_page) {
    scopc_pages = (scopc_to - scopc_from) / scopc_page;
    scopc_pages = scopc_pages < sizeof scopc_states ? scopc_pages : sizeof scopc_states;
    if (scopc_residents(scopc_from, scopc_pages * scopc_page, scopc_states))
      return 0;
    for (scopc_at = 0; scopc_at < scopc_pages; scopc_at++)
      scopc_bytes += scopc_states[scopc_at] & 1 ? 0 : scopc_page;
  }
  return scopc_bytes;
}

/* Whether Linux hands its free huge pages to a hypervisor. Getting one back then takes longer than small pages do. */
static int scopc_are_given_away(void) {
  int scopc_order = -1;
#ifndef SCOPC_HUGE_PAGES
  void *scopc_setting = scopc_open("/sys/module/page_reporting/parameters/page_reporting_order", "re");
  if (scopc_setting) {
    scopc_scan(scopc_setting, "%d", &scopc_order);
    scopc_close(scopc_setting);
  }
#endif
  return scopc_order >= 0 && scopc_order <= 10;
}

/* The advice is for whole mappings, since a part would become a mapping of its own, and the program's `mremap` would fail. So it is
   given only where these arrays are most of what is still absent: the program then takes little more memory than it would have. */
__attribute__((__weak__)) void scopc_expect_writes(long scopc_count, unsigned long (*scopc_arrays)[2]) {
  enum { scopc_least = 4 << 20, scopc_madv_hugepage = 14 };
  unsigned long scopc_page = (unsigned long)scopc_page_size(), scopc_left = 0, scopc_from, scopc_to, scopc_inode, scopc_own;
  int scopc_error = *scopc_errno();
  long scopc_at;
  void *scopc_maps;
  for (scopc_at = 0; scopc_at < scopc_count; scopc_at++) {
    scopc_from = scopc_arrays[scopc_at][0] & -scopc_page;
    if (!scopc_absent(scopc_from, scopc_from + scopc_page, scopc_page))
      scopc_arrays[scopc_at][1] = 0;
    scopc_left += scopc_arrays[scopc_at][1];
  }
  scopc_maps = scopc_left >= scopc_least && !scopc_are_given_away() ? scopc_open("/proc/self/maps", "re") : 0;
  while (scopc_maps && scopc_left >= scopc_least &&
         scopc_scan(scopc_maps, "%lx-%lx %*s %*s %*s %lu%*[^\n]", &scopc_from, &scopc_to, &scopc_inode) == 3) {
    int scopc_is_stack = (unsigned long)&scopc_inode - scopc_from < scopc_to - scopc_from;
    for (scopc_own = 0, scopc_at = 0; scopc_at < scopc_count; scopc_at++)
      scopc_own += scopc_arrays[scopc_at][0] - scopc_from < scopc_to - scopc_from ? scopc_arrays[scopc_at][1] : 0;
    scopc_left -= scopc_own;
    if (scopc_own >= scopc_least && !scopc_inode && !scopc_is_stack && (scopc_to - scopc_from) / 32 <= scopc_own &&
        scopc_absent(scopc_from, scopc_to, scopc_page) <= scopc_own + scopc_own / 2)
      scopc_advise(scopc_from, scopc_to - scopc_from, scopc_madv_hugepage);
  }
  if (scopc_maps)
    scopc_close(scopc_maps);
  *scopc_errno() = scopc_error;
}
#else
__attribute__((__weak__)) void scopc_expect_writes(long scopc_count, unsigned long (*scopc_arrays)[2]) {
  (void)scopc_count;
  (void)scopc_arrays;
}
#endif
#pragma GCC diagnostic pop
#endif
