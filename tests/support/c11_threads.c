// C11 threads in terms of POSIX ones, for scripts/sanitize. librdkafka uses the former, which TSan
// does not intercept: it crashes on threads that it never saw start. glibc's types are the same.

#include <errno.h>
#include <pthread.h>
#include <threads.h>

static int result_of(int error) {
  if (error == ETIMEDOUT) {
    return thrd_timedout;
  }
  return error == 0 ? thrd_success : thrd_error;
}

int thrd_create(thrd_t* thread, thrd_start_t start, void* argument) {
  return result_of(pthread_create(thread, NULL, (void* (*)(void*))start, argument));
}

int thrd_join(thrd_t thread, int* result) {
  void* returned = NULL;
  const int error = pthread_join(thread, &returned);
  if (result != NULL) {
    *result = (int)(long)returned;
  }
  return result_of(error);
}

void call_once(once_flag* flag, void (*call)(void)) {
  pthread_once((pthread_once_t*)flag, call);
}

int mtx_lock(mtx_t* mutex) {
  return result_of(pthread_mutex_lock((pthread_mutex_t*)mutex));
}

int mtx_unlock(mtx_t* mutex) {
  return result_of(pthread_mutex_unlock((pthread_mutex_t*)mutex));
}

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return result_of(pthread_cond_wait((pthread_cond_t*)condition, (pthread_mutex_t*)mutex));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const struct timespec* until) {
  return result_of(
      pthread_cond_timedwait((pthread_cond_t*)condition, (pthread_mutex_t*)mutex, until));
}
