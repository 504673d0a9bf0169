
/* Gets memory from Linux for large arrays that a region is about to fill and that nothing has touched yet. A fault for each
   small page can take longer than the region does. */
#ifndef SCOPC_HAS_PAGES
#define SCOPC_HAS_PAGES
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
/* Each row has the addresses of the first, a middle and the last element that the region writes of an array, and their bytes. */
extern void scopc_provide_pages(long, unsigned long (*)[4], int);
enum { scopc_first_at, scopc_middle_at, scopc_last_at, scopc_bytes_at };

#if defined __linux__ && !defined __ANDROID__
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

/* Not if Linux hands the free ones to a hypervisor. Getting one back then takes longer than small pages do. */
static int scopc_wants_huge_pages(void) {
#ifdef SCOPC_HUGE_PAGES
  return SCOPC_HUGE_PAGES;
#else
  int scopc_order = -1;
  void *scopc_setting = scopc_open("/sys/module/page_reporting/parameters/page_reporting_order", "re");
  if (scopc_setting) {
    scopc_scan(scopc_setting, "%d", &scopc_order);
    scopc_close(scopc_setting);
  }
  return scopc_order < 0 || scopc_order > 10;
#endif
}

/* The advice is for whole mappings, since a part would become a mapping of its own, and the program's `mremap` would fail. So it is
   given only where these arrays are most of what is still absent: the program then takes little more memory than it would have. */
static void scopc_ask_for_huge_pages(long scopc_count, unsigned long (*scopc_arrays)[4], unsigned long scopc_left, unsigned long scopc_page) {
  enum { scopc_least = 4 << 20, scopc_madv_hugepage = 14 };
  unsigned long scopc_from, scopc_to, scopc_inode, scopc_own;
  long scopc_at;
  void *scopc_maps = scopc_left >= scopc_least && scopc_wants_huge_pages() ? scopc_open("/proc/self/maps", "re") : 0;
  while (scopc_maps && scopc_left >= scopc_least &&
         scopc_scan(scopc_maps, "%lx-%lx %*s %*s %*s %lu%*[^\n]", &scopc_from, &scopc_to, &scopc_inode) == 3) {
    int scopc_is_stack = (unsigned long)&scopc_inode - scopc_from < scopc_to - scopc_from;
    for (scopc_own = 0, scopc_at = 0; scopc_at < scopc_count; scopc_at++)
      if (scopc_arrays[scopc_at][scopc_middle_at] - scopc_from < scopc_to - scopc_from)
        scopc_own += scopc_arrays[scopc_at][scopc_bytes_at];
    scopc_left -= scopc_own;
    if (scopc_own >= scopc_least && !scopc_inode && !scopc_is_stack && (scopc_to - scopc_from) / 32 <= scopc_own &&
        scopc_absent(scopc_from, scopc_to, scopc_page) <= scopc_own + scopc_own / 2)
      scopc_advise(scopc_from, scopc_to - scopc_from, scopc_madv_hugepage);
  }
  if (scopc_maps)
    scopc_close(scopc_maps);
}

/* Has Linux map one share of each array in one call, unless the array has many gaps. That changes no contents. */
static void scopc_populate(long scopc_count, unsigned long (*scopc_arrays)[4], unsigned long scopc_share, unsigned long scopc_shares,
                           unsigned long scopc_page) {
  enum { scopc_madv_populate_write = 23 };
  for (; scopc_count > 0; scopc_count--, scopc_arrays++) {
    unsigned long scopc_from = (*scopc_arrays)[scopc_first_at] & -scopc_page, scopc_bytes = (*scopc_arrays)[scopc_bytes_at];
    unsigned long scopc_pages = ((*scopc_arrays)[scopc_last_at] - scopc_from) / scopc_page + 1;
    unsigned long scopc_before = scopc_pages * scopc_share / scopc_shares, scopc_until = scopc_pages * (scopc_share + 1) / scopc_shares;
    if (scopc_pages <= (scopc_bytes + scopc_bytes / 8) / scopc_page)
      scopc_advise(scopc_from + scopc_before * scopc_page, (scopc_until - scopc_before) * scopc_page, scopc_madv_populate_write);
  }
}

__attribute__((__weak__)) void scopc_provide_pages(long scopc_count, unsigned long (*scopc_arrays)[4], int scopc_shares) {
  unsigned long scopc_page = (unsigned long)scopc_page_size(), scopc_fresh = 0;
  int scopc_error = *scopc_errno();
  long scopc_at;
  for (scopc_at = 0; scopc_at < scopc_count; scopc_at++) {
    unsigned long scopc_middle = scopc_arrays[scopc_at][scopc_middle_at] & -scopc_page;
    if (!scopc_absent(scopc_middle, scopc_middle + scopc_page, scopc_page))
      scopc_arrays[scopc_at][scopc_bytes_at] = 0;
    scopc_fresh += scopc_arrays[scopc_at][scopc_bytes_at];
  }
  if (scopc_fresh) {
    scopc_ask_for_huge_pages(scopc_count, scopc_arrays, scopc_fresh, scopc_page);
#ifdef _OPENMP
#pragma omp parallel for schedule(static) if(scopc_shares > 1) num_threads(scopc_shares)
#endif
    for (scopc_at = 0; scopc_at < scopc_shares; scopc_at++)
      scopc_populate(scopc_count, scopc_arrays, (unsigned long)scopc_at, (unsigned long)scopc_shares, scopc_page);
  }
  *scopc_errno() = scopc_error;
}
#else
__attribute__((__weak__)) void scopc_provide_pages(long scopc_count, unsigned long (*scopc_arrays)[4], int scopc_shares) {
  (void)scopc_count;
  (void)scopc_arrays;
  (void)scopc_shares;
}
#endif
#pragma GCC diagnostic pop
#endif
