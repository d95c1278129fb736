/* An LD_PRELOAD allocator that puts each MXNet array next to inaccessible pages, so that an
 * out-of-bounds access, even a short read, is a segmentation fault. */
#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

#define PAGE_SIZE 4096UL
#define SLOT_SIZE (64UL << 20)
#define SLOT_COUNT 4096UL

void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *address);

/* An allocation of this size identifies the call site that allocates arrays. */
size_t calibration_size;
/* Whether an array starts at the start of a page. Otherwise it ends at the end of one. */
int detects_underflow;

static void *array_call_site;
static char *arena;
static size_t next_slot, slot_lengths[SLOT_COUNT];

int posix_memalign(void **result, size_t alignment, size_t size) {
  void *call_site = __builtin_return_address(0);
  if (size && size == calibration_size && !arena) {
    arena = mmap(NULL, SLOT_SIZE * SLOT_COUNT, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    array_call_site = call_site;
  }
  if (call_site != array_call_site || !size || size > SLOT_SIZE / 4) {
    *result = __libc_memalign(alignment, size);
    return *result ? 0 : ENOMEM;
  }
  size_t slot, length = (size + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
  do slot = __sync_fetch_and_add(&next_slot, 1) % SLOT_COUNT;
  while (!__sync_bool_compare_and_swap(&slot_lengths[slot], 0, length));
  char *start = arena + slot * SLOT_SIZE + SLOT_SIZE / 2;
  if (mprotect(start, length, PROT_READ | PROT_WRITE)) return ENOMEM;
  /* The library reuses a scratch buffer for any dtype, so each must be aligned for a double. */
  *result = detects_underflow ? start : start + length - (size + 7) / 8 * 8;
  return 0;
}

void free(void *address) {
  size_t slot = (size_t)((char *)address - arena) / SLOT_SIZE;
  if (!arena || slot >= SLOT_COUNT) {
    __libc_free(address);
    return;
  }
  mprotect(arena + slot * SLOT_SIZE + SLOT_SIZE / 2, slot_lengths[slot], PROT_NONE);
  __sync_lock_release(&slot_lengths[slot]);
}
