/* What the fake knows about each live object, and the counts that tests read. */

enum kind { CONTEXT, QUEUE, BUFFER, PROGRAM, KERNEL, EVENT };

typedef struct Object {
  handle own;
  enum kind kind;
  const Profile *profile;
  struct Object *next;
  /* A queue's commands, those of them that were flushed, and whether any was a launch. */
  long commands, flushed;
  int has_launched;
  /* A buffer's. */
  size_t size;
  int is_resident, is_pinned;
  char *mapping;
  /* A program's, and its kernel's. The source is null for one that came as a binary. */
  char *source, *options, *name;
  /* An event's queue, its command's number there, and the status with which that failed. */
  handle queue;
  long number;
  int failure;
} Object;

static Object *buckets[1 << 12];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long live_objects;

long fake_live_objects(void) { return live_objects; }

static Object **link_to(handle own) {
  Object **link = &buckets[(uintptr_t)own * 0x9E3779B97F4A7C15ull >> 52];
  while (*link && (*link)->own != own) link = &(*link)->next;
  return link;
}

/* Null for a handle that is not a live object's. */
static Object *find(handle own) {
  pthread_mutex_lock(&table_lock);
  Object *object = *link_to(own);
  pthread_mutex_unlock(&table_lock);
  return object;
}

/* Returns the handle, which may be null. */
static handle adopt(handle own, Object facts) {
  if (!own) return NULL;
  Object *object = malloc(sizeof *object);
  *object = facts, object->own = own;
  live_objects += facts.kind != EVENT;
  pthread_mutex_lock(&table_lock);
  *link_to(own) = object;
  pthread_mutex_unlock(&table_lock);
  return own;
}

static void forget(handle own) {
  pthread_mutex_lock(&table_lock);
  Object **link = link_to(own), *object = *link;
  if (object) *link = object->next;
  pthread_mutex_unlock(&table_lock);
  if (!object) return;
  live_objects -= object->kind != EVENT;
  free(object->source), free(object->options), free(object->name), free(object);
}

static int any_object(int (*fits)(const Object *, const void *), const void *argument) {
  int found = 0;
  pthread_mutex_lock(&table_lock);
  for (size_t i = 0; i < LENGTH(buckets); i++) {
    for (const Object *at = buckets[i]; at && !found; at = at->next) found = fits(at, argument);
  }
  pthread_mutex_unlock(&table_lock);
  return found;
}

static char *copy_of(const char *text) { return text ? strdup(text) : NULL; }

static struct {
  const char *name;
  long value;
} counts[128];

/* Adds to a count, and returns it. The name must last, unless the amount is zero. */
static long tally(const char *name, long amount) {
  pthread_mutex_lock(&table_lock);
  size_t i = 0;
  while (counts[i].name && strcmp(counts[i].name, name)) i++;
  if (amount) counts[i].name = name, counts[i].value += amount;
  const long value = counts[i].value;
  pthread_mutex_unlock(&table_lock);
  return value;
}

/* The calls of a function so far; or one of the counts that the other parts keep by `tally`. */
long fake_count(const char *name) { return tally(name, 0); }
