/* An OpenCL library for tests. It forwards to the real one, poses as other devices, rejects what
 * they would reject, and fails on request. It needs no OpenCL headers.
 *
 *   FAKE_LIBRARY    the real library
 *   FAKE_DEVICE     a row of `profiles`; or several, with commas, each on a platform of its own
 *   FAKE_WIDTH      the floats in a native vector
 *   FAKE_PLATFORMS  "none", or "broken" for a failing and an empty platform before the real ones
 *   FAKE_FREE_MB    the memory that other programs have left of a posed GPU's
 *   FAKE_FAIL       the number of the one call that fails; see also `fake_fail`
 *   FAKE_CRASH      the name of a function that crashes
 *   FAKE_HANG       the name of a function that never returns
 *   FAKE_REJECT     text that keeps a program from building, if its source holds it
 *   FAKE_REFUSE     text for which a posed GPU refuses a kernel's launches, if its source holds it
 *   FAKE_SKIP       text that keeps a kernel from running, if its source holds it
 *   FAKE_DRY        if set, no kernel is compiled or run, so results are junk and come at once
 *   FAKE_LOG        a file that gets the name of each kernel that is launched
 *   FAKE_SOURCES    a folder that gets KERNEL-DIGEST.cl for each kernel, with .options beside it,
 *                   and .group and .local, which hold its last launch's group size and local bytes
 *   FAKE_DURATION   the nanoseconds that every profiled command takes
 *
 * A program that comes from cltorch's cache has no source, so FAKE_REJECT, FAKE_SKIP and
 * FAKE_SOURCES need FAKE_DRY or an empty CLTORCH_CACHE_DIR. `fake_count` gives the tests' counts.
 */

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each part uses only those before it. */
#include "fake/opencl.h"
#include "fake/profiles.h"
#include "fake/objects.h"
#include "fake/failures.h"
#include "fake/devices.h"
#include "fake/memory.h"
#include "fake/division.h"
#include "fake/programs.h"
#include "fake/plant.h"
#include "fake/commands.h"

__attribute__((constructor)) static void start(void) {
  library = dlopen(getenv("FAKE_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
  if (!library) abort();
  choose_profiles(getenv("FAKE_DEVICE"));
  is_dry = getenv("FAKE_DRY") != NULL;
  if (getenv("FAKE_LOG")) launch_log = fopen(getenv("FAKE_LOG"), "a");
  if (getenv("FAKE_FAIL")) failing_call = atol(getenv("FAKE_FAIL"));
}
