
/* Gets memory from Linux for large arrays that a region is about to fill and that nothing has touched yet. A fault for each
   small page can take longer than the region does. */
#ifndef SCOPC_HAS_PAGES
#define SCOPC_HAS_PAGES
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
/* Each row has the addresses of the first, a middle and the last element that the region writes of an array, and their bytes. */
extern void scopc_provide_pages(long, unsigned long (*)[4], int);
/* The same for a block of scopc's own, with its bytes. So many threads map it at once, if they are more than one. */
extern void scopc_provide_block(void *, long, int);
/* Has so many threads give back the pages of such a block, which `free` would do on one. */
extern void scopc_release_block(void *, long, int);
enum { scopc_first_at, scopc_middle_at, scopc_last_at, scopc_bytes_at };

#if defined __linux__ && !defined __ANDROID__
extern int scopc_residents(unsigned long, unsigned long, unsigned char *) __asm__("mincore");
extern int scopc_advise(unsigned long, unsigned long, int) __asm__("madvise");
extern int scopc_page_size(void) __asm__("getpagesize"), *scopc_errno(void) __asm__("__errno_location");
extern void *scopc_open(const char *, const char *) __asm__("fopen");
extern int scopc_scan(void *, const char *, ...) __asm__("fscanf"), scopc_close(void *) __asm__("fclose");
/* The program has it if it has threads. */
extern void scopc_share_out(void (*)(void *, long), void *, int) __attribute__((__weak__));
enum { scopc_madv_dontneed = 4, scopc_madv_hugepage = 14, scopc_madv_populate_write = 23 };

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
  enum { scopc_least = 4 << 20 };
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

struct scopc_advice {
  unsigned long scopc_from, scopc_pages, scopc_shares, scopc_kind;
};

static void scopc_advise_share(void *scopc_data, long scopc_number) {
  struct scopc_advice *scopc_all = (struct scopc_advice *)scopc_data;
  unsigned long scopc_page = (unsigned long)scopc_page_size(), scopc_share = (unsigned long)scopc_number;
  unsigned long scopc_before = scopc_all->scopc_pages * scopc_share / scopc_all->scopc_shares;
  unsigned long scopc_until = scopc_all->scopc_pages * (scopc_share + 1) / scopc_all->scopc_shares;
  scopc_advise(scopc_all->scopc_from + scopc_before * scopc_page, (scopc_until - scopc_before) * scopc_page, (int)scopc_all->scopc_kind);
}

/* Gives the advice for the pages that lie wholly in these bytes. Each thread does so for one share. */
static void scopc_advise_together(unsigned long scopc_start, unsigned long scopc_bytes, unsigned long scopc_kind, int scopc_shares) {
  unsigned long scopc_page = (unsigned long)scopc_page_size(), scopc_end = scopc_start + scopc_bytes;
  struct scopc_advice scopc_all;
  scopc_all.scopc_from = (scopc_start + scopc_page - 1) & -scopc_page;
  scopc_all.scopc_pages = scopc_end > scopc_all.scopc_from ? (scopc_end - scopc_all.scopc_from) / scopc_page : 0;
  scopc_all.scopc_shares = (unsigned long)scopc_shares;
  scopc_all.scopc_kind = scopc_kind;
  if (scopc_shares > 1)
    scopc_share_out(scopc_advise_share, &scopc_all, scopc_shares);
  else
    scopc_advise_share(&scopc_all, 0);
}

static int scopc_is_fresh(unsigned long scopc_address) {
  unsigned long scopc_page = (unsigned long)scopc_page_size();
  return scopc_absent(scopc_address & -scopc_page, (scopc_address & -scopc_page) + scopc_page, scopc_page) != 0;
}

__attribute__((__weak__)) void scopc_provide_block(void *scopc_block, long scopc_bytes, int scopc_shares) {
  enum { scopc_huge = 2 << 20 };
  unsigned long scopc_start = (unsigned long)scopc_block, scopc_size = (unsigned long)scopc_bytes;
  int scopc_error = *scopc_errno();
  if (scopc_is_fresh(scopc_start + scopc_size / 2)) {
    if (scopc_size >= 4 * scopc_huge && scopc_wants_huge_pages())
      scopc_advise((scopc_start + scopc_huge - 1) / scopc_huge * scopc_huge, scopc_size - scopc_huge, scopc_madv_hugepage);
    if (scopc_shares > 1)
      scopc_advise_together(scopc_start, scopc_size, scopc_madv_populate_write, scopc_shares);
  }
  *scopc_errno() = scopc_error;
}

__attribute__((__weak__)) void scopc_release_block(void *scopc_block, long scopc_bytes, int scopc_shares) {
  int scopc_error = *scopc_errno();
  scopc_advise_together((unsigned long)scopc_block, (unsigned long)scopc_bytes, scopc_madv_dontneed, scopc_shares);
  *scopc_errno() = scopc_error;
}

__attribute__((__weak__)) void scopc_provide_pages(long scopc_count, unsigned long (*scopc_arrays)[4], int scopc_shares) {
  unsigned long scopc_fresh = 0, (*scopc_row)[4];
  int scopc_error = *scopc_errno();
  for (scopc_row = scopc_arrays; scopc_row < scopc_arrays + scopc_count; scopc_row++) {
    if (!scopc_is_fresh((*scopc_row)[scopc_middle_at]))
      (*scopc_row)[scopc_bytes_at] = 0;
    scopc_fresh += (*scopc_row)[scopc_bytes_at];
  }
  scopc_ask_for_huge_pages(scopc_count, scopc_arrays, scopc_fresh, (unsigned long)scopc_page_size());
  /* Mapping them changes no contents. An array with many gaps would take more memory than it needs. */
  for (scopc_row = scopc_arrays; scopc_row < scopc_arrays + scopc_count; scopc_row++) {
    unsigned long scopc_span = (*scopc_row)[scopc_last_at] - (*scopc_row)[scopc_first_at];
    if (scopc_span > 0 && scopc_span <= (*scopc_row)[scopc_bytes_at] + (*scopc_row)[scopc_bytes_at] / 8)
      scopc_advise_together((*scopc_row)[scopc_first_at], scopc_span, scopc_madv_populate_write, scopc_shares);
  }
  *scopc_errno() = scopc_error;
}
#else
#pragma GCC diagnostic ignored "-Wunused-parameter"
__attribute__((__weak__)) void scopc_provide_pages(long scopc_count, unsigned long (*scopc_arrays)[4], int scopc_shares) {}
__attribute__((__weak__)) void scopc_provide_block(void *scopc_block, long scopc_bytes, int scopc_shares) {}
__attribute__((__weak__)) void scopc_release_block(void *scopc_block, long scopc_bytes, int scopc_shares) {}
#endif
#pragma GCC diagnostic pop
#endif
