/* Failures on request. */

enum mode {
  /* That one call fails. */
  ONCE,
  /* All calls fail from it on. */
  FOREVER,
  /* The first command from that call on is accepted, but neither it nor those behind it run, and
   * the next wait fails. A profile that fails quietly takes this as QUIET. */
  LATE,
  /* That command alone does not run, and only its event says so. */
  QUIET,
  /* All commands are refused from that call on, until a buffer of GARBAGE bytes is released. */
  SHORT,
};

enum { GARBAGE = 3 << 20 };

static atomic_long calls;
static long failing_call;
static int failing_mode, failing_status = OUT_OF_RESOURCES, has_struck, is_dropping;

/* Counts calls from zero again, and arranges for call `number` to fail. Zero means none. */
void fake_fail(long number, int mode, int status) {
  calls = 0;
  failing_call = number, failing_mode = mode, failing_status = status;
  has_struck = 0;
}

long fake_calls(void) { return calls; }

static int is_due(enum mode mode) {
  return failing_mode == (int)mode && failing_call && calls >= failing_call && !has_struck;
}

/* Every function starts here. Returns the status to fail with, or zero. */
static int enter(const char *function) {
  if (is_set("FAKE_CRASH", function)) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
  while (is_set("FAKE_HANG", function)) pause();
  tally(function, 1);
  const long number = ++calls;
  const int fails = failing_mode == ONCE ? number == failing_call : is_due(FOREVER);
  return fails ? failing_status : 0;
}

enum fate { RUNS, IS_DROPPED, FAILS_QUIETLY };

/* Of a command that has been accepted. */
static enum fate fate_on(const Profile *profile) {
  if (is_due(QUIET) || (is_due(LATE) && profile->fails_quietly)) {
    has_struck = 1;
    return FAILS_QUIETLY;
  }
  if (is_due(LATE)) has_struck = is_dropping = 1;
  return is_dropping ? IS_DROPPED : RUNS;
}

/* What a wait returns, given what the real one did. */
static int waited(int status) {
  if (!is_dropping) return status;
  is_dropping = 0;
  return failing_status;
}

#define ENTER()                         \
  do {                                  \
    const int status = enter(__func__); \
    if (status) return status;          \
  } while (0)

/* The same, for a function that returns an object and has a `result`. */
#define ENTER_CREATING()                       \
  do {                                         \
    const int status = enter(__func__);        \
    if (status) return refuse(result, status); \
  } while (0)

#define FORWARD(name, parameters, ...) \
  int name parameters {                \
    ENTER();                           \
    return REAL(name)(__VA_ARGS__);    \
  }

/* The object goes even when the call fails, so that a sweep leaks nothing. */
#define RELEASE(name, first)                 \
  int name(handle object) {                  \
    const int status = enter(#name);         \
    first;                                   \
    forget(object);                          \
    const int released = REAL(name)(object); \
    return status ? status : released;       \
  }
