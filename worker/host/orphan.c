// For common/python/forking.py, which loads it as a library. Python itself cannot call vfork().
#include <sys/wait.h>
#include <unistd.h>

// Forks through a process that ends at once, so that the runner adopts the fork. That process shares its parent's
// memory, which spares a second copy of torch's page tables. Returns 1 in the fork, and 0 in the caller.
int fork_orphan(void) {
  const pid_t between = vfork();
  if (between == 0) {
    if (fork() == 0) return 1;
    _exit(0);
  }
  if (between > 0) waitpid(between, 0, 0);
  return 0;
}
